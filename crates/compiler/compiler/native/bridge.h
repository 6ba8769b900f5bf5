// What crosses between Rust and C++. `src/native.rs` has the other half.
#pragma once

#include <llvm/ADT/StringRef.h>

struct Bytes {
    const char *start;
    size_t length;

    llvm::StringRef text() const { return {start, length}; }
};

// Appends to a `Vec<u8>`.
extern "C" void ferrocl_append(void *vector, const char *start, size_t length);

inline void append(void *vector, llvm::StringRef text) { ferrocl_append(vector, text.data(), text.size()); }
