/* For Weft's own bindings. It is not part of the API. */
#ifndef WEFT_DETAIL_CAPTURE_H_
#define WEFT_DETAIL_CAPTURE_H_

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether weft_start would join a capture, even one that is paused or awaits its cue. */
WEFT_API_ bool weft_in_capture_(void);

#ifdef __cplusplus
}
#endif

#endif
