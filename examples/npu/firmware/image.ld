/* The linker places the section weft_sites by itself, beside the other constants. */
ENTRY(_start)
SECTIONS {
  . = image_address;
  .text : { *(.text.start) *(.text*) }
  .rodata : { *(.rodata*) }
  /* QEMU translates code anew after a write to its page. */
  . = ALIGN(64K);
  /* Zeros in the image spare the code that would clear them. */
  .data : { *(.data*) *(.bss*) *(COMMON) BYTE(0) }
  /DISCARD/ : { *(.note*) *(.eh_frame*) }
}
