#include "textflag.h"

// STEP tries the place at in the block from, all of which up to taken has been written to out.
//
// CX becomes the last place whose four bytes had the same hash, DX the number of equal bytes, and AX
// the length of the literal before them. That is written even if it is empty, and then not counted.
// The copy is made both in three bytes (BX) and in two (R12), and the shorter kept if the offset is
// below 2048 and the length below 12. So only a miss, a long match and a long literal branch.
#define STEP(from, at, taken, out, table, miss, longer, found, longLiteral, copy) \
	IMUL3L   $0x1e35a7bd, (from)(at*1), BX; \
	SHRL     $19, BX; \
	MOVWLZX  table(R8)(BX*2), CX; \
	MOVW     at, table(R8)(BX*2); \
	MOVOU    (from)(at*1), X0; \
	MOVOU    (from)(CX*1), X1; \
	PCMPEQB  X0, X1; \
	PMOVMSKB X1, DX; \
	NOTL     DX; \
	TZCNTL   DX, DX; \
	MOVL     at, AX; \
	SUBL     taken, AX; \
	CMPL     DX, $4; \
	JB       miss; \
	CMPL     DX, $16; \
	JE       longer; \
found: \
	CMPL     AX, $16; \
	JA       longLiteral; \
	LEAL     -4(AX*4), BX; \
	MOVB     BX, (out); \
	MOVOU    (from)(taken*1), X0; \
	MOVOU    X0, 1(out); \
	CMPL     AX, $1; \
	SBBQ     $-1, AX; \
	ADDQ     AX, out; \
copy: \
	MOVL     at, AX; \
	SUBL     CX, AX; \
	ADDL     DX, at; \
	MOVL     at, taken; \
	MOVL     AX, BX; \
	SHLL     $8, BX; \
	MOVL     AX, R12; \
	SHRL     $8, R12; \
	SHLL     $5, R12; \
	MOVWLZX  BX, CX; \
	ADDL     CX, R12; \
	LEAL     -2(BX)(DX*4), BX; \
	LEAL     -15(R12)(DX*4), R12; \
	SUBL     $4, DX; \
	SHLL     $8, DX; \
	ORL      DX, AX; \
	CMPL     AX, $2048; \
	CMOVLCS  R12, BX; \
	MOVL     BX, (out); \
	SBBQ     $-3, out

// RARE holds those three. After a miss, the step grows with the literal. A match ends at 64 bytes,
// the most in one copy. A literal is moved 16 bytes at a time.
#define RARE(from, at, taken, out, miss, longer, found, longLiteral, piece, copy, next) \
miss: \
	SHRL     $5, AX; \
	LEAL     1(at)(AX*1), at; \
	JMP      next; \
longer: \
	LEAQ     (from)(DX*1), BX; \
	MOVOU    (BX)(at*1), X0; \
	MOVOU    (BX)(CX*1), X1; \
	PCMPEQB  X0, X1; \
	PMOVMSKB X1, BX; \
	NOTL     BX; \
	TZCNTL   BX, BX; \
	ADDL     BX, DX; \
	CMPL     BX, $16; \
	JB       found; \
	CMPL     DX, $64; \
	JB       longer; \
	JMP      found; \
longLiteral: \
	MOVB     $(61<<2), (out); \
	LEAL     -1(AX), BX; \
	MOVW     BX, 1(out); \
	LEAQ     3(out), BX; \
	LEAQ     3(out)(AX*1), out; \
piece: \
	MOVOU    (from)(taken*1), X0; \
	MOVOU    X0, (BX); \
	ADDQ     $16, taken; \
	ADDQ     $16, BX; \
	CMPQ     taken, at; \
	JB       piece; \
	JMP      copy

// func matchLanes(a, b *lane, limit int, tables *[2]matchTable)
TEXT ·matchLanes(SB), NOSPLIT, $0-32
	MOVQ a+0(FP), AX
	MOVQ 0(AX), SI
	MOVQ 8(AX), DI
	MOVQ b+8(FP), AX
	MOVQ 0(AX), R11
	MOVQ 8(AX), R13
	MOVQ tables+24(FP), R8
	MOVL $1, R9
	XORL R10, R10
	MOVL $1, R14
	XORL R15, R15

first:
	CMPQ R9, limit+16(FP)
	JGE  firstDone
	STEP(SI, R9, R10, DI, 0, missA, longerA, foundA, literalA, copyA)

second:
	CMPQ R14, limit+16(FP)
	JGE  first
	STEP(R11, R14, R15, R13, 16384, missB, longerB, foundB, literalB, copyB)
	JMP  first

firstDone:
	CMPQ R14, limit+16(FP)
	JLT  second
	MOVQ a+0(FP), AX
	SUBQ 8(AX), DI
	MOVQ DI, 16(AX)
	MOVQ R10, 24(AX)
	MOVQ b+8(FP), AX
	SUBQ 8(AX), R13
	MOVQ R13, 16(AX)
	MOVQ R15, 24(AX)
	RET

	RARE(SI, R9, R10, DI, missA, longerA, foundA, literalA, pieceA, copyA, second)
	RARE(R11, R14, R15, R13, missB, longerB, foundB, literalB, pieceB, copyB, first)
