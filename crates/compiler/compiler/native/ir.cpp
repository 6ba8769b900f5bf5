// What LLVM's C API lacks.

#include "bridge.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constant.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

extern "C" bool ferrocl_link_needed(LLVMModuleRef into, LLVMModuleRef from)
{
    return !Linker::linkModules(*unwrap(into), std::unique_ptr<Module>(unwrap(from)), Linker::LinkOnlyNeeded);
}

extern "C" void ferrocl_expand_constant_users(LLVMValueRef *constants, unsigned count)
{
    convertUsersOfConstantsToInstructions({unwrap<Constant>(constants, count), count});
}

extern "C" LLVMValueRef ferrocl_copy_function(LLVMValueRef function)
{
    ValueToValueMapTy copies;
    return wrap(CloneFunction(unwrap<Function>(function), copies));
}

extern "C" void ferrocl_dissolve(LLVMValueRef value)
{
    Function *function = unwrap<Function>(value);
    for (User *call : make_early_inc_range(function->users())) {
        InlineFunctionInfo info;
        InlineFunction(*cast<CallBase>(call), info);
    }
    function->eraseFromParent();
}

extern "C" void ferrocl_demangle(Bytes name, void *result) { append(result, demangle(name.text())); }
