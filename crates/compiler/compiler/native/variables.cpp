// Turns variables into values. LLVM's own pass walks the rest of the function for each; this one walks its live range.

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

using namespace llvm;

namespace {

void promote(AllocaInst &variable)
{
    auto fits = [&](User *user) {
        return cast<Instruction>(user)->isLifetimeStartOrEnd() ||
               (isa<LoadInst, StoreInst>(user) && getLoadStoreType(user) == variable.getAllocatedType());
    };
    if (!all_of(variable.users(), fits) || !isAllocaPromotable(&variable) || !findDVRDeclares(&variable).empty())
        return;
    SmallVector<Instruction *> accesses;
    for (User *user : make_early_inc_range(variable.users())) {
        auto *at = cast<Instruction>(user);
        if (at->isLifetimeStartOrEnd())
            at->eraseFromParent();
        else
            accesses.push_back(at);
    }
    // Where no store has been, the updater would give poison, which spreads further than an unset value may.
    Value *unset = UndefValue::get(variable.getAllocatedType());
    accesses.push_back(new StoreInst(unset, &variable, std::next(variable.getIterator())));
    SSAUpdater updater;
    LoadAndStorePromoter(accesses, updater).run(accesses);
    variable.eraseFromParent();
}

} // namespace

extern "C" void ferrocl_promote_variables(LLVMValueRef function)
{
    SmallVector<AllocaInst *> variables;
    for (Instruction &at : unwrap<Function>(function)->getEntryBlock())
        if (auto *variable = dyn_cast<AllocaInst>(&at))
            variables.push_back(variable);
    for (AllocaInst *variable : variables)
        promote(*variable);
}
