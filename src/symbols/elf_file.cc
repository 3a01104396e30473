#include "symbols/elf_file.h"
