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
	LEAQ   ·lastBytes+16(SB), R10; \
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

#define SPREAD32(word, vector) \
	MOVL         word, AX; \
	VMOVD        AX, X0;   \
	VPBROADCASTD X0, vector

// func fixedsAVX2(out []int64, places []int8, data []byte, spans []Span, point byte) int
TEXT ·fixedsAVX2(SB), NOSPLIT, $0-112
	MOVQ    out_base+0(FP), DI
	MOVQ    places_base+24(FP), R11
	MOVQ    data_base+48(FP), SI
	MOVQ    data_len+56(FP), R12
	MOVQ    spans_base+72(FP), R8
	MOVQ    spans_len+80(FP), R9
	MOVBLZX point+96(FP), BX
	IMULL   $0x01010101, BX
	SPREAD32(BX, Y13)
	SPREAD32($0x30303030, Y8)
	SPREAD32($0x09090909, Y9)
	SPREAD32($0x010a010a, Y10)
	SPREAD32($0x00010064, Y11)
	SPREAD32($0x00012710, Y12)
	LEAQ    ·lastBytes(SB), R10
	SUBQ    $33, R12
	JB      none
	XORL    CX, CX

value:
	// Y0 gets the 32 bytes that end the value, and Y2 those from one before.
	CMPQ    CX, R9
	JAE     done
	MOVL    (R8)(CX*8), AX
	MOVL    4(R8)(CX*8), BX
	LEAQ    -33(BX), R13
	CMPQ    R13, R12
	JA      done
	VMOVDQU 1(SI)(R13*1), Y0
	VMOVDQU (SI)(R13*1), Y2

	// BX counts the bytes after any minus. DX is -1 if there is one.
	SUBQ    AX, BX
	JBE     done
	MOVBLZX (SI)(AX*1), DX
	XORL    $0x2d, DX
	CMPL    DX, $1
	SBBQ    DX, DX
	ADDQ    DX, BX
	LEAQ    -1(BX), R13
	CMPQ    R13, $24
	JAE     done

	// R15 counts the bytes after the last point. Those before it move up, over it.
	VPCMPEQB  Y0, Y13, Y1
	VPMOVMSKB Y1, AX
	LZCNTL    AX, R15
	TESTL     R15, R15
	JZ        done
	CMPL      R15, R13
	JE        done
	CMOVLLT   R13, BX
	VMOVDQU   (R10)(R15*1), Y1
	VPBLENDVB Y1, Y0, Y2, Y0
	MOVL      $0, AX
	CMOVLLT   R15, AX
	MOVB      AX, (R11)(CX*1)

	VPSUBB       Y8, Y0, Y0
	VPAND        (R10)(BX*1), Y0, Y0
	VPSUBUSB     Y9, Y0, Y1
	VPTEST       Y1, Y1
	JNZ          done
	VPMADDUBSW   Y10, Y0, Y0
	VPMADDWD     Y11, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPACKUSDW    X1, X0, X0
	VPMADDWD     X12, X0, X0

	// Each of the last three quarters now has eight digits.
	VPEXTRD $1, X0, R13
	CMPL    R13, $922
	JAE     done
	VPEXTRQ $1, X0, AX
	MOVL    AX, BX
	SHRQ    $32, AX
	IMUL3Q  $100000000, R13, R13
	ADDQ    R13, BX
	IMUL3Q  $100000000, BX, BX
	ADDQ    BX, AX
	LEAQ    -1(AX), BX
	TESTQ   DX, BX      // Both are negative only for a minus before zeros.
	JS      done
	STORE
	JMP     value

none:
	XORL CX, CX

done:
	VZEROUPPER
	MOVQ CX, ret+104(FP)
	RET
