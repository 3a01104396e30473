#include "python/record/sites.h"

#include <string.h>

namespace weft::python {
namespace {

constexpr unsigned kMostSiteArguments = 8;
constexpr int kSiteBits = 10;

/// It owns a reference to each object of its key, so that no other takes their addresses.
struct Site {
  SiteKey key;
  /// Two bits for each argument.
  unsigned types;
  weft_site_ site;
  /// Too short for any key that libweft would have to cut.
  char keys[56];
};

Site sites[1 << kSiteBits];

Site& site_for(PyObject* name, PyObject* keys) {
  const size_t slot = cache_slot(name, kSiteBits);
  return sites[keys == nullptr ? slot : slot ^ cache_slot(keys, kSiteBits)];
}

/// False if the keys do not fit.
[[gnu::noinline]] bool replace_site(Site& site, SiteKey key, unsigned types, const weft_arg* args,
                                    unsigned count) {
  Site fresh{
      key, types, {"", 0, WEFT_SITE_DYNAMIC_, utf8_of(key.category), utf8_of(key.name), site.keys}};
  size_t used = 0;
  for (const weft_arg* arg = args; arg != args + count; ++arg) {
    const size_t size = strlen(arg->key) + 1;
    if (used + 1 + size >= sizeof fresh.keys) return false;
    fresh.keys[used] = "ids"[arg->type];
    memcpy(fresh.keys + used + 1, arg->key, size);
    used += 1 + size;
  }
  for (PyObject* object : {key.name, key.category, key.keys}) Py_IncRef(object);
  const SiteKey old = std::exchange(site, fresh).key;
  for (PyObject* object : {old.name, old.category, old.keys}) Py_DecRef(object);
  return true;
}

[[gnu::noinline]] weft_scope begin_with_arguments(const SiteKey& key, const weft_arg* args,
                                                  unsigned count) {
  if (count <= kMostSiteArguments) {
    uint64_t values[kMostSiteArguments];
    unsigned shape = count;
    unsigned types = 0;
    for (unsigned i = 0; i < count; ++i) {
      const bool is_text = args[i].type == WEFT_ARG_STR;
      values[i] = is_text ? weft_text_(args[i].value.s) : weft_int_(args[i].value.i);
      if (is_text) shape |= WEFT_HAS_TEXT_;
      types = types << 2 | args[i].type;
    }
    Site& site = site_for(key.name, key.keys);
    if ((site.key == key && site.types == types) || replace_site(site, key, types, args, count)) {
      if (!weft_site_on_(&site.site, 1)) return {};
      return weft_begin_args_(&site.site, values, shape);
    }
  }
  return weft_scope_begin(utf8_of(key.category), utf8_of(key.name), args, count);
}

}  // namespace

bool is_known_name(PyObject* name, PyObject* keys) { return site_for(name, keys).key.name == name; }

weft_scope begin_at_site(const SiteKey& key, const weft_arg* args, unsigned count) {
  if (count != 0) return begin_with_arguments(key, args, count);
  Site& site = site_for(key.name, key.keys);
  if (site.key != key) [[unlikely]]
    replace_site(site, key, 0, nullptr, 0);
  return weft_site_on_(&site.site, 1) ? weft_begin_(&site.site) : weft_no_scope_();
}

}  // namespace weft::python
