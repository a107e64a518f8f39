package csv

import "golang.org/x/sys/cpu"

// A processor with AVX-512 would otherwise never run what those without it do.
func init() {
	if cpu.X86.HasPOPCNT {
		listers["without AVX-512"] = listBlocks
	}
}
