/* What differs between C and C++, and between a traced build and -DWEFT_DISABLE. */
#ifndef WEFT_DETAIL_LINKAGE_H_
#define WEFT_DETAIL_LINKAGE_H_

#ifdef __cplusplus
#define WEFT_EXTERN_C_BEGIN_ extern "C" {
#define WEFT_EXTERN_C_END_ }
#define WEFT_CAST_(type, value) static_cast<type>(value)
#else
#define WEFT_EXTERN_C_BEGIN_
#define WEFT_EXTERN_C_END_
#define WEFT_CAST_(type, value) ((type)(value))
#endif

#define WEFT_INLINE_ static inline __attribute__((always_inline, unused))

#if defined(WEFT_DISABLE)
#define WEFT_API_ WEFT_INLINE_
#elif defined(WEFT_BUILDING_STATIC_)
/* Exported, the parts that a program links would displace those parts of a plugin's libweft.so. */
#define WEFT_API_ __attribute__((visibility("hidden"), nothrow))
#elif defined(__clang__)
#define WEFT_API_ __attribute__((visibility("default"), nothrow))
#else
/* noplt saves a jump, and keeps the dynamic linker's lazy binding out of the first event. */
#define WEFT_API_ __attribute__((visibility("default"), nothrow, noplt))
#endif

#endif /* WEFT_DETAIL_LINKAGE_H_ */
