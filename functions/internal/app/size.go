package app

const (
	mb = 1 << 20
	// mbPerCore is how Lambda hands out processor time. Azure's ratio is close to it.
	mbPerCore = 1769
)

// size is how an instance spends its memory and processors.
type size struct {
	workers int
	heap    int64
	// loads is the budget within which the flows admit uploads, however many calls overlap.
	loads int64
}

func sizeFor(memoryMB, cores int) size {
	// The rest is for the program's code, the platform's agent and a copy flow's command.
	heap := int64(memoryMB) * mb / 4 * 3
	return size{
		// A small instance sees more cores than it is given time on.
		workers: min(cores, (memoryMB+mbPerCore-1)/mbPerCore),
		heap:    heap,
		// The other half is room for garbage, the stores' buffers and the other functions.
		loads: heap / 2,
	}
}
