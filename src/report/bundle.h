// What the build makes of web/, as text. bundle.S holds it. Built without Node, each is empty.
#pragma once

extern "C" {
extern const char weft_report_script[];
extern const char weft_report_style[];
extern const char weft_handover_script[];
extern const char weft_uplot_licence[];
}
