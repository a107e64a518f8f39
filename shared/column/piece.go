package column

// Piece is a size that most strings fit in. Copying so many bytes is quicker than finding out how to
// copy a string's true size, where the bytes after it will be overwritten or ignored.
const Piece = 96

// CopyPiece copies without a call or a branch. The two must not overlap.
func CopyPiece(to, from *[Piece]byte) {
	type part = [16]byte
	*(*part)(to[0:]) = part(from[0:])
	*(*part)(to[16:]) = part(from[16:])
	*(*part)(to[32:]) = part(from[32:])
	*(*part)(to[48:]) = part(from[48:])
	*(*part)(to[64:]) = part(from[64:])
	*(*part)(to[80:]) = part(from[80:])
}

// CopyText copies size bytes, and may overwrite those after them, up to a Piece, for which to has room.
func CopyText(to, from []byte, size int) {
	switch {
	case size > Piece || len(from) < Piece:
		copy(to, from[:size])
	case size <= 16:
		*(*[16]byte)(to) = [16]byte(from)
	default:
		CopyPiece((*[Piece]byte)(to), (*[Piece]byte)(from))
	}
}
