// Runs lld in this process.

#include "bridge.h"

#include <lld/Common/Driver.h>

LLD_HAS_DRIVER(elf)

extern "C" bool ferrocl_lld(const char *const *arguments, size_t count, void *log)
{
    std::string text;
    llvm::raw_string_ostream stream(text);
    lld::Result result = lld::lldMain({arguments, count}, stream, stream, {{lld::Gnu, &lld::elf::link}});
    if (!result.canRunAgain) {
        llvm::errs() << text;
        abort();
    }
    append(log, text);
    return result.retCode == 0;
}
