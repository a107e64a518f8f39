package inflate

import "encoding/binary"

// symbols decodes until the block ends, the output is full, or the input has no room for a round.
// It is all of the time that a file takes, so it keeps its state in locals, and copies whole words
// into the margin of the output. It looks up each symbol before it copies the one before, so that a
// wrongly guessed branch of the copy does not hold up the next.
func (d *decoder) symbols() error {
	b, end := d.buffers, d.end
	word, count, at := b.refill(d.word, d.count, d.at)
	entry := b.lit[word&(1<<litBits-1)]
	var err error
	for at <= d.filled-inMargin && end < outLimit {
		// 64 bits are enough for three literals, or for a length and a distance, and for a look at the next code.
		word, count, at = b.refill(word, count, at)
		if entry&isLiteral != 0 {
			word, count = word>>(entry&63), count-uint(entry&63)
			b.out[end&(outSize-1)] = byte(entry >> 16)
			end++
			if entry = b.lit[word&(1<<litBits-1)]; entry&isLiteral != 0 {
				word, count = word>>(entry&63), count-uint(entry&63)
				b.out[end&(outSize-1)] = byte(entry >> 16)
				end++
				if entry = b.lit[word&(1<<litBits-1)]; entry&isLiteral != 0 {
					word, count = word>>(entry&63), count-uint(entry&63)
					b.out[end&(outSize-1)] = byte(entry >> 16)
					end++
					entry = b.lit[word&(1<<litBits-1)]
					continue
				}
			}
			word, count, at = b.refill(word, count, at)
		}
		if entry&isSpecial != 0 {
			if entry&isLink != 0 {
				word, count = word>>litBits, count-litBits
				entry = b.lit[(entry>>16+uint32(word)&(1<<(longestCode-litBits)-1))&(litSize-1)]
			}
			if entry&(isLiteral|isSpecial) != 0 {
				word, count = word>>(entry&63), count-uint(entry&63)
				if entry&isLiteral != 0 {
					b.out[end&(outSize-1)] = byte(entry >> 16)
					end++
					entry = b.lit[word&(1<<litBits-1)]
					continue
				}
				switch entry &= isEnd | isBad; entry {
				case isLong:
					d.longLeft = unread
				case isBad:
					err = ErrCorrupt
				default:
					d.inBlock = false
				}
				break
			}
		}
		length := int(entry>>16) + int(word&(1<<(entry&63)-1)>>(entry>>8&15))
		word, count = word>>(entry&63), count-uint(entry&63)

		if entry = b.dist[word&(1<<distBits-1)]; entry&isSpecial != 0 {
			if entry&isLink != 0 {
				word, count = word>>distBits, count-distBits
				entry = b.dist[(entry>>16+uint32(word)&(1<<(longestCode-distBits)-1))&(distSize-1)]
			}
			if entry&isBad != 0 {
				err = ErrCorrupt
				break
			}
		}
		distance := int(entry>>16) + int(word&(1<<(entry&63)-1)>>(entry>>8&15))
		word, count = word>>(entry&63), count-uint(entry&63)
		entry = b.lit[word&(1<<litBits-1)]
		from, to := end-distance, end
		if from < d.floor {
			err = ErrCorrupt
			break
		}
		end += length
		*(*[piece]byte)(b.out[to&(outSize-1):]) = [piece]byte(b.out[from&(outSize-1):])
		if length <= min(distance, piece) {
			continue
		}
		// Where the two overlap, a copy gets only the bytes between them right, which doubles their distance.
		for ; to-from < piece && to < end; to += to - from {
			*(*[piece]byte)(b.out[to&(outSize-1):]) = [piece]byte(b.out[from&(outSize-1):])
		}
		for ; to < end; from, to = from+piece, to+piece {
			*(*[piece]byte)(b.out[to&(outSize-1):]) = [piece]byte(b.out[from&(outSize-1):])
		}
	}
	d.word, d.count, d.at, d.end = word, count, at, end
	return err
}

// refill fills word to the top, and counts at least 56 of its bits as taken from the input.
func (b *buffers) refill(word uint64, count uint, at int) (uint64, uint, int) {
	return word | binary.LittleEndian.Uint64(b.in[at&(inSize-1):])<<(count&63), count | 56, at + int(7-count>>3&7)
}

// unread is longLeft before the match's length has been read.
const unread = -1

// longMatch reads, or goes on copying, a match that neither the word nor the margin of symbols has room for.
func (d *decoder) longMatch() error {
	if d.longLeft == unread {
		d.longLeft = 3 + d.take(16)
		entry := d.dist[d.peek(distBits)]
		if entry&isLink != 0 {
			d.take(distBits)
			entry = d.dist[entry>>16+uint32(d.peek(longestCode-distBits))]
		}
		if d.longDistance = int(entry>>16) + d.take(uint(entry&63))>>(entry>>8&15); entry&isBad != 0 || d.end-d.longDistance < d.floor {
			return ErrCorrupt
		}
	}
	for ; d.longLeft > 0 && d.end < outLimit; d.end, d.longLeft = d.end+1, d.longLeft-1 {
		d.out[d.end] = d.out[d.end-d.longDistance]
	}
	return nil
}
