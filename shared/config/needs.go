package config

// Registers reports whether the flow adds Parquet files to its table where they lie.
func (f *Flow) Registers() bool { return f.Table != nil && f.Table.Register }

// InboxURL is where the flow's new files appear: its source, or the table of a flow that registers.
// It is empty for a flow that is given its files by hand, and for an output.
func (f *Flow) InboxURL() string {
	switch {
	case f.Registers():
		return f.Table.URL
	case f.Source != nil && f.Parent == nil:
		return f.Source.URL
	}
	return ""
}

// Naming returns what names the flow's copies, and the program that is run on each. Either may be zero.
func (f *Flow) Naming() (namer *Namer, program string, err error) {
	if f.Copy == nil {
		return nil, "", nil
	}
	if len(f.Copy.Command) > 0 {
		program = f.Copy.Command[0]
	}
	namer, err = f.Copy.Namer()
	return namer, program, err
}

// WantsUpkeep reports whether the flow asks for compaction, vacuum, table properties, Iceberg metadata or a catalog.
func (f *Flow) WantsUpkeep() bool {
	return f.Table != nil && (f.Table.Compact || f.Table.Vacuum || len(f.Table.Properties) > 0 || f.Publishes())
}
