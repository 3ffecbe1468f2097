/* Builds FILE into the daemon, as the C string SYMBOL. */
	.section .rodata
	.global SYMBOL
	.hidden SYMBOL
SYMBOL:
	.incbin FILE
	.byte 0
	.section .note.GNU-stack, "", %progbits
