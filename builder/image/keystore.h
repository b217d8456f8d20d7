#pragma once

#include "base/buffer.h"

/* Rewrites a Java trust store (JKS, with the usual password) with its certificates sorted by alias
 * and dated `epoch`. False for any other file, and for a store that holds private keys. */
MUST_CHECK bool keystore_settle(struct span keystore, int64_t epoch, struct arena *arena,
                                struct span *out);
