#include "textflag.h"

#define SPREAD(from, vector) \
	MOVL         from, AX; \
	VMOVD        AX, X15;  \
	VPBROADCASTB X15, vector

// MARK gives a bit for each of 32 bytes that equals one of Y0 to Y3, and notes in Y7 any that is odd.
#define MARK(offset, to) \
	VMOVDQU   offset(SI), Y8;        \
	VPCMPEQB  Y8, Y0, Y9;            \
	VPCMPEQB  Y8, Y1, Y10;           \
	VPCMPEQB  Y8, Y2, Y11;           \
	VPCMPEQB  Y8, Y3, Y12;           \
	VPOR      Y9, Y10, Y9;           \
	VPOR      Y11, Y12, Y11;         \
	VPOR      Y9, Y11, Y9;           \
	VPMOVMSKB Y9, AX;                \
	MOVL      AX, to(DI);            \
	VPCMPEQB  Y8, Y4, Y9;            \
	VPCMPEQB  Y8, Y5, Y10;           \
	VPCMPEQB  offset+1(SI), Y6, Y11; \
	VPAND     Y10, Y11, Y10;         \
	VPOR      Y9, Y10, Y9;           \
	VPOR      Y9, Y7, Y7

// func markAVX2(marks []uint64, data []byte, delimiter, quote byte) (odd bool)
TEXT ·markAVX2(SB), NOSPLIT, $0-57
	MOVQ    marks_base+0(FP), DI
	MOVQ    marks_len+8(FP), CX
	MOVQ    data_base+24(FP), SI
	MOVBLZX delimiter+48(FP), BX
	SPREAD(BX, Y0)
	MOVBLZX quote+49(FP), BX
	SPREAD(BX, Y1)
	SPREAD($0x0a, Y2) // LF
	SPREAD($0x0d, Y3) // CR
	SPREAD($0x5c, Y4) // A backslash
	SPREAD($0x3d, Y5) // An equals sign
	SPREAD($0x22, Y6) // A double quote
	VPXOR   Y7, Y7, Y7
	TESTQ   CX, CX
	JZ      done

block:
	MARK(0, 0)
	MARK(32, 4)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  block

done:
	VPTEST Y7, Y7
	SETNE  odd+56(FP)
	VZEROUPPER
	RET

// PLACE writes the lowest mark of AX and clears it. Past the last one it writes what nobody reads.
#define PLACE(offset) \
	TZCNTQ AX, BX;         \
	LEAQ   -1(AX), DX;     \
	ADDL   R8, BX;         \
	ANDQ   DX, AX;         \
	MOVL   BX, offset(R10)

#define FIVE \
	PLACE(0);  \
	PLACE(4);  \
	PLACE(8);  \
	PLACE(12); \
	PLACE(16); \
	ADDQ $20, R10

// func listBlocks(places []uint32, marks []uint64, base uint32) int
TEXT ·listBlocks(SB), NOSPLIT, $0-64
	MOVQ  places_base+0(FP), DI
	MOVQ  marks_base+24(FP), SI
	MOVQ  marks_len+32(FP), CX
	MOVL  base+48(FP), R8
	XORL  R9, R9
	TESTQ CX, CX
	JZ    listed

word:
	MOVQ    (SI), AX
	LEAQ    (DI)(R9*4), R10
	POPCNTQ AX, R11
	ADDQ    R11, R9

ten:
	FIVE
	FIVE
	TESTQ AX, AX
	JNZ   ten
	ADDL  $64, R8
	ADDQ  $8, SI
	DECQ  CX
	JNZ   word

listed:
	MOVQ R9, ret+56(FP)
	RET

// SIXTEEN writes the places of the marks whose offsets are in X3.
#define SIXTEEN(offset) \
	VPMOVZXBD X3, Z3;     \
	VPADDD    Z0, Z3, Z3; \
	VMOVDQU32 Z3, offset(DI)(DX*4)

// func listAVX512(places []uint32, marks []uint64, base uint32, offsets *[64]uint8) int
TEXT ·listAVX512(SB), NOSPLIT, $0-72
	MOVQ         places_base+0(FP), DI
	MOVQ         marks_base+24(FP), SI
	MOVQ         marks_len+32(FP), CX
	MOVL         base+48(FP), AX
	VPBROADCASTD AX, Z0
	MOVL         $64, AX
	VPBROADCASTD AX, Z1
	MOVQ         offsets+56(FP), AX
	VMOVDQU8     (AX), Z4
	XORL         DX, DX
	TESTQ        CX, CX
	JZ           listed

word:
	MOVQ        (SI), AX
	KMOVQ       AX, K1
	POPCNTQ     AX, AX
	VPCOMPRESSB.Z Z4, K1, Z2
	VMOVDQA     X2, X3
	SIXTEEN(0)
	VEXTRACTI32X4 $1, Z2, X3
	SIXTEEN(64)
	CMPL        AX, $32
	JBE         next
	VEXTRACTI32X4 $2, Z2, X3
	SIXTEEN(128)
	VEXTRACTI32X4 $3, Z2, X3
	SIXTEEN(192)

next:
	ADDQ   AX, DX
	VPADDD Z1, Z0, Z0
	ADDQ   $8, SI
	DECQ   CX
	JNZ    word

listed:
	VZEROUPPER
	MOVQ DX, ret+64(FP)
	RET
