#include "textflag.h"

#define SPREAD(word, vector) \
	MOVL   word, AX;   \
	MOVQ   AX, vector; \
	PSHUFD $0, vector, vector

// START takes the data in SI, its length in R12, the spans in R8 and their number in R9. CX counts them.
#define START \
	SPREAD($0x30303030, X8);  \
	SPREAD($0x09090909, X9);  \
	SPREAD($0x010a010a, X10); \
	SPREAD($0x00010064, X11); \
	SPREAD($0x00012710, X12); \
	LEAQ   ·lastBytes(SB), R10; \
	XORL   CX, CX

// NEXT loads the 16 bytes that end a span into X0, less '0' from each, and with zeros before the
// BX bytes that follow any minus. DX becomes -1 if there is one, and otherwise 0.
#define NEXT(done) \
	CMPQ  CX, R9;                \
	JAE   done;                  \
	MOVL  (R8)(CX*8), AX;        \
	MOVL  4(R8)(CX*8), BX;       \
	CMPL  BX, $16;               \
	JB    done;                  \
	CMPQ  BX, R12;               \
	JA    done;                  \
	MOVOU -16(SI)(BX*1), X0;     \
	SUBQ  AX, BX;                \
	JBE   done;                  \
	MOVBLZX (SI)(AX*1), DX;      \
	XORL  $0x2d, DX;             \
	CMPL  DX, $1;                \
	SBBQ  DX, DX;                \
	ADDQ  DX, BX;                \
	JZ    done;                  \
	CMPQ  BX, $16;               \
	JA    done;                  \
	MOVOU (R10)(BX*1), X1;       \
	PSUBB X8, X0;                \
	PAND  X1, X0

// SUM adds up the digits of X0 in AX: in pairs, in fours, in eights and then the two halves.
#define SUM(done) \
	MOVO      X0, X1;           \
	PSUBUSB   X9, X1;           \
	PTEST     X1, X1;           \
	JNZ       done;             \
	PMADDUBSW X10, X0;          \
	PMADDWL   X11, X0;          \
	PACKUSDW  X0, X0;           \
	PMADDWL   X12, X0;          \
	MOVQ      X0, AX;           \
	MOVL      AX, BX;           \
	SHRQ      $32, AX;          \
	IMUL3Q    $100000000, BX, BX; \
	ADDQ      BX, AX

#define STORE \
	XORQ DX, AX;          \
	SUBQ DX, AX;          \
	MOVQ AX, (DI)(CX*8);  \
	INCQ CX

// func wholesSSE(out []int64, data []byte, spans []Span, most uint64) int
TEXT ·wholesSSE(SB), NOSPLIT, $0-88
	MOVQ out_base+0(FP), DI
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), R12
	MOVQ spans_base+48(FP), R8
	MOVQ spans_len+56(FP), R9
	MOVQ most+72(FP), R11
	START

value:
	NEXT(done)
	SUM(done)
	CMPQ AX, R11
	JA   done
	STORE
	JMP  value

done:
	MOVQ CX, ret+80(FP)
	RET

// func fixedsSSE(out []int64, places []uint8, data []byte, spans []Span, point byte) int
TEXT ·fixedsSSE(SB), NOSPLIT, $0-112
	MOVQ    out_base+0(FP), DI
	MOVQ    places_base+24(FP), R11
	MOVQ    data_base+48(FP), SI
	MOVQ    data_len+56(FP), R12
	MOVQ    spans_base+72(FP), R8
	MOVQ    spans_len+80(FP), R9
	MOVBLZX point+96(FP), BX
	IMULL   $0x01010101, BX
	SPREAD(BX, X13)
	START
	PSUBB   X8, X13
	LEAQ    ·withoutByte(SB), R13

value:
	NEXT(done)
	MOVO     X0, X1
	PCMPEQB  X13, X1
	PMOVMSKB X1, AX
	ORL      $0x8000, AX // Without a point, it counts as last, where it may not be.
	TZCNTL   AX, AX
	MOVL     $15, R15
	SUBL     AX, R15
	JZ       done
	DECL     BX
	CMPL     R15, BX     // Nor may it be first.
	JAE      done
	MOVB     R15, (R11)(CX*1)
	SHLL     $4, AX
	MOVOU    (R13)(AX*1), X1
	PSHUFB   X1, X0
	SUM(done)
	LEAQ     -1(AX), BX
	TESTQ    DX, BX      // Both are negative only for a minus before zeros.
	JS       done
	STORE
	JMP      value

done:
	MOVQ CX, ret+104(FP)
	RET
