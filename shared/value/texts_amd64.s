#include "textflag.h"

// func copyTextsAVX2(out []byte, ends []uint32, at int, data []byte, cells []Span, quote byte) int
TEXT ·copyTextsAVX2(SB), NOSPLIT, $0-120
	MOVQ         out_base+0(FP), DI
	MOVQ         ends_base+24(FP), R8
	MOVQ         at+48(FP), DX
	MOVQ         data_base+56(FP), SI
	MOVQ         cells_base+80(FP), R9
	MOVQ         cells_len+88(FP), CX
	MOVBLZX      quote+104(FP), R13
	VMOVD        R13, X0
	VPBROADCASTB X0, Y0
	TESTQ        CX, CX
	JZ           done

cell:
	// What is left of the text runs from R10 to R11.
	MOVL (R9), R10
	MOVL 4(R9), R11

piece:
	VMOVDQU   (SI)(R10*1), Y1
	VMOVDQU   32(SI)(R10*1), Y2
	VMOVDQU   Y1, (DI)(DX*1)
	VMOVDQU   Y2, 32(DI)(DX*1)
	VPCMPEQB  Y0, Y1, Y1
	VPCMPEQB  Y0, Y2, Y2
	VPMOVMSKB Y1, AX
	VPMOVMSKB Y2, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	TZCNTQ    AX, BX
	MOVQ      R11, R12
	SUBQ      R10, R12
	CMPQ      BX, R12
	JAE       last
	TESTQ     AX, AX
	JNZ       quote
	ADDQ      $64, R10
	ADDQ      $64, DX
	JMP       piece

quote:
	// It is kept. The byte after it is dropped if the text is a quoted one.
	LEAQ  1(DX)(BX*1), DX
	LEAQ  1(R10)(BX*1), R10
	MOVL  (R9), AX
	TESTL AX, AX
	JZ    piece
	CMPB  -1(SI)(AX*1), R13
	JNE   piece
	CMPQ  R10, R11
	ADCQ  $0, R10
	JMP   piece

last:
	ADDQ R12, DX
	MOVL DX, (R8)
	ADDQ $4, R8
	ADDQ $8, R9
	DECQ CX
	JNZ  cell

done:
	VZEROUPPER
	MOVQ DX, ret+112(FP)
	RET
