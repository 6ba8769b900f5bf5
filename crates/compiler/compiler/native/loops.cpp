// Marks loops for LLVM's passes. Their own thresholds are options of the whole process, and suit CPUs.

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace {

// Only constant indices let an array live in registers.
bool indexes_private_array(Loop &loop, ScalarEvolution &evolution, uint64_t largest)
{
    auto fits = [&](Value *object) {
        auto *array = dyn_cast<AllocaInst>(object);
        return array && array->getDataLayout().getTypeAllocSize(array->getAllocatedType()) <= largest;
    };
    auto counts = [&](const SCEV *term) {
        auto *recurrence = dyn_cast<SCEVAddRecExpr>(term);
        return recurrence && recurrence->getLoop() == &loop;
    };
    for (BasicBlock *block : loop.blocks())
        for (Instruction &at : *block)
            if (Value *address = getLoadStorePointerOperand(&at))
                if (fits(getUnderlyingObject(address)) && SCEVExprContains(evolution.getSCEV(address), counts))
                    return true;
    return false;
}

// Where only loops branch, unrolling leaves one long block in which loads overlap.
bool is_straight(Loop &loop)
{
    auto branches = [](BasicBlock *block) { return !block->getSingleSuccessor(); };
    return static_cast<size_t>(count_if(loop.blocks(), branches)) <= loop.getLoopsInPreorder().size();
}

// Gives the instructions that the loop will have.
uint64_t choose(Loop &loop, ScalarEvolution &evolution, uint64_t budget, uint64_t array_budget, uint64_t largest)
{
    auto size_of = [](Loop &loop) {
        uint64_t size = 0;
        for (BasicBlock *block : loop.blocks())
            size += block->size();
        return size;
    };
    uint64_t size = size_of(loop);
    for (Loop *inner : loop)
        size += choose(*inner, evolution, budget, array_budget, largest) - size_of(*inner);
    uint64_t unrolled = size * evolution.getSmallConstantTripCount(&loop);
    if (!unrolled || hasUnrollTransformation(&loop) != TM_Unspecified)
        return size;
    if ((unrolled <= budget && is_straight(loop)) ||
        (unrolled <= array_budget && indexes_private_array(loop, evolution, largest))) {
        addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
        return unrolled;
    }
    constexpr unsigned SHORT_LOOP = 40, STEPS = 8;
    if (size <= SHORT_LOOP && loop.getNumBlocks() == 1)
        addStringMetadataToLoop(&loop, "llvm.loop.unroll.count", STEPS);
    return size;
}

bool counts_in_few_bits(Instruction &at, ScalarEvolution &evolution)
{
    auto is_short = [&](const SCEV *term) {
        return isa<SCEVAddRecExpr>(term) && evolution.getTypeSizeInBits(term->getType()) < 32;
    };
    auto has_short = [&](Value *value) {
        return value && evolution.isSCEVable(value->getType()) && SCEVExprContains(evolution.getSCEV(value), is_short);
    };
    return isa<ICmpInst>(at) ? any_of(at.operand_values(), has_short) : has_short(getLoadStorePointerOperand(&at));
}

void analyse(Function &function, function_ref<void(LoopInfo &, ScalarEvolution &)> use)
{
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    AssumptionCache assumptions(function);
    TargetLibraryInfoImpl facts(function.getParent()->getTargetTriple());
    TargetLibraryInfo library(facts);
    ScalarEvolution evolution(function, library, assumptions, dominators, loops);
    use(loops, evolution);
}

} // namespace

extern "C" void ferrocl_choose_unrolling(LLVMValueRef function, uint64_t budget, uint64_t array_budget, uint64_t largest)
{
    analyse(*unwrap<Function>(function), [&](LoopInfo &loops, ScalarEvolution &evolution) {
        for (Loop *loop : loops)
            choose(*loop, evolution, budget, array_budget, largest);
    });
}

extern "C" void ferrocl_keep_wrapping_loops_scalar(LLVMValueRef function)
{
    analyse(*unwrap<Function>(function), [](LoopInfo &loops, ScalarEvolution &evolution) {
        auto wraps = [&](BasicBlock *block) {
            return any_of(*block, [&](Instruction &at) { return counts_in_few_bits(at, evolution); });
        };
        for (Loop *loop : loops.getLoopsInPreorder())
            if (loop->isInnermost() && any_of(loop->blocks(), wraps))
                addStringMetadataToLoop(loop, "llvm.loop.isvectorized", 1);
    });
}
