.macro embed symbol, file
  .global \symbol
\symbol:
#ifndef WEFT_NO_BUNDLE
  .incbin "\file"
#endif
  .byte 0
.endm

.section .rodata
embed weft_report_script, report.js
embed weft_report_style, report.css
embed weft_handover_script, handover.js
embed weft_uplot_licence, node_modules/uplot/LICENSE

.section .note.GNU-stack, "", %progbits
