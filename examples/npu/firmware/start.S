// Where each core begins, with its MMU off. After a reset, QEMU loads the images anew.
  .section .text.start, "ax"
  .global _start
_start:
  mrs x0, mpidr_el1
  and x0, x0, #7
  ldr x1, =stacks
  add x2, x0, #1
  add x1, x1, x2, lsl #14
  mov sp, x1
  ldr x1, =vectors
  msr vbar_el1, x1
  b firmware_main

interrupt:
  sub sp, sp, #160
  stp x0, x1, [sp]
  stp x2, x3, [sp, #16]
  stp x4, x5, [sp, #32]
  stp x6, x7, [sp, #48]
  stp x8, x9, [sp, #64]
  stp x10, x11, [sp, #80]
  stp x12, x13, [sp, #96]
  stp x14, x15, [sp, #112]
  stp x16, x17, [sp, #128]
  stp x18, x30, [sp, #144]
  bl board_interrupt
  ldp x0, x1, [sp]
  ldp x2, x3, [sp, #16]
  ldp x4, x5, [sp, #32]
  ldp x6, x7, [sp, #48]
  ldp x8, x9, [sp, #64]
  ldp x10, x11, [sp, #80]
  ldp x12, x13, [sp, #96]
  ldp x14, x15, [sp, #112]
  ldp x16, x17, [sp, #128]
  ldp x18, x30, [sp, #144]
  add sp, sp, #160
  eret

  .balign 2048
vectors:
  .skip 0x200
  b board_hang  // a fault
  .balign 128
  b interrupt

  .bss
  .balign 16
stacks:
  .skip 8 << 14
