/* It knows nothing of Weft. QEMU's RAM starts as zeros. */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = 256K
  ram (rw) : ORIGIN = 0x20000100, LENGTH = 60K
}
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) } > flash
  .rodata : { *(.rodata*) } > flash
  .bss : { *(.bss*) } > ram
}
