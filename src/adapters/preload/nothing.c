/* What a 32-bit program loads in place of the preload, since its loader would complain of that. */
typedef int nothing;
