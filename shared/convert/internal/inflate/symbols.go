package inflate

import "encoding/binary"

// symbols decodes until the block ends, the output is full, or the input has no room for a round.
// It is all of the time that a file takes, so it keeps its state in locals, and copies whole words
// into the margin of the output.
func (d *decoder) symbols() error {
	word, count, at, end := d.word, d.count, d.at, d.end
	last := d.filled - inMargin
	var err error
	for at <= last && end < outLimit {
		// 56 bits are enough for three literals, or for a length and a distance.
		word |= binary.LittleEndian.Uint64(d.in[at&(inSize-1):]) << (count & 63)
		at += int(7 - count>>3&7)
		count |= 56
		entry := d.lit[word&(1<<litBits-1)]
		if entry&isLiteral != 0 {
			word, count = word>>(entry&63), count-uint(entry&63)
			d.out[end&(outSize-1)] = byte(entry >> 16)
			end++
			if entry = d.lit[word&(1<<litBits-1)]; entry&isLiteral != 0 {
				word, count = word>>(entry&63), count-uint(entry&63)
				d.out[end&(outSize-1)] = byte(entry >> 16)
				end++
				if entry = d.lit[word&(1<<litBits-1)]; entry&isLiteral != 0 {
					word, count = word>>(entry&63), count-uint(entry&63)
					d.out[end&(outSize-1)] = byte(entry >> 16)
					end++
					continue
				}
			}
			word |= binary.LittleEndian.Uint64(d.in[at&(inSize-1):]) << (count & 63)
			at += int(7 - count>>3&7)
			count |= 56
		}
		if entry&isSpecial != 0 {
			if entry&isLink != 0 {
				word, count = word>>litBits, count-litBits
				entry = d.lit[(entry>>16+uint32(word)&(1<<(longestCode-litBits)-1))&(litSize-1)]
			}
			if entry&(isLiteral|isSpecial) != 0 {
				word, count = word>>(entry&63), count-uint(entry&63)
				if entry&isLiteral != 0 {
					d.out[end&(outSize-1)] = byte(entry >> 16)
					end++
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

		if entry = d.dist[word&(1<<distBits-1)]; entry&isSpecial != 0 {
			if entry&isLink != 0 {
				word, count = word>>distBits, count-distBits
				entry = d.dist[(entry>>16+uint32(word)&(1<<(longestCode-distBits)-1))&(distSize-1)]
			}
			if entry&isBad != 0 {
				err = ErrCorrupt
				break
			}
		}
		distance := int(entry>>16) + int(word&(1<<(entry&63)-1)>>(entry>>8&15))
		word, count = word>>(entry&63), count-uint(entry&63)
		from, to := end-distance, end
		if from < d.floor {
			err = ErrCorrupt
			break
		}
		end += length
		// Where the two overlap, a copy gets only the bytes between them right, which doubles their distance.
		for ; to-from < piece && to < end; to += to - from {
			*(*[piece]byte)(d.out[to&(outSize-1):]) = [piece]byte(d.out[from&(outSize-1):])
		}
		for ; to < end; from, to = from+piece, to+piece {
			*(*[piece]byte)(d.out[to&(outSize-1):]) = [piece]byte(d.out[from&(outSize-1):])
		}
	}
	d.word, d.count, d.at, d.end = word, count, at, end
	return err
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
