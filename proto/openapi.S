/* Builds openapi.json into the daemon. */
	.section .rodata
	.global openapi_text
	.hidden openapi_text
openapi_text:
	.incbin DOCUMENT
	.byte 0
	.section .note.GNU-stack, "", %progbits
