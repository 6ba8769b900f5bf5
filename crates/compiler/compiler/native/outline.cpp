// Moves runs of blocks into functions of their own.

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

using namespace llvm;

namespace {

using Ranks = DenseMap<BasicBlock *, size_t>;

// A piece can end only where a block does. The entry keeps just the variables.
void shorten_blocks(Function &function, uint64_t longest)
{
    BasicBlock &entry = function.getEntryBlock();
    for (Instruction &at : make_early_inc_range(entry))
        if (isa<AllocaInst>(at) && &at != &entry.front())
            at.moveBefore(entry.begin());
    SmallVector<Instruction *> starts{&*entry.getFirstNonPHIOrDbgOrAlloca()};
    for (BasicBlock &block : function) {
        uint64_t length = 0;
        for (Instruction &at : make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end()))
            if (++length % longest == 0)
                starts.push_back(&at);
    }
    for (Instruction *start : reverse(starts))
        start->getParent()->splitBasicBlock(start);
}

// What a block dominates follows it at once, and a loop's blocks come before its exits.
SmallVector<BasicBlock *> nested_order(Function &function)
{
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    Ranks ranks;
    for (BasicBlock *block : post_order(&function))
        ranks.try_emplace(block, ranks.size());
    SmallVector<BasicBlock *> order;
    for (SmallVector<DomTreeNode *> pending{dominators.getRootNode()}; !pending.empty();) {
        DomTreeNode *node = pending.pop_back_val();
        order.push_back(node->getBlock());
        Loop *loop = loops.getLoopFor(node->getBlock());
        auto urgency = [&](DomTreeNode *child) {
            return std::pair(loop && loop->contains(child->getBlock()), ranks[child->getBlock()]);
        };
        size_t before = pending.size();
        append_range(pending, node->children());
        std::sort(pending.begin() + before, pending.end(), [&](auto *a, auto *b) { return urgency(a) < urgency(b); });
    }
    return order;
}

struct Run {
    size_t end;
    uint64_t weight;
};

// The blocks from `start` on that are entered only there, and hold all of each loop that starts in them.
Run run_from(size_t start, ArrayRef<BasicBlock *> order, const Ranks &ranks, uint64_t piece, uint64_t block_weight)
{
    Run run{start + 1, 0};
    size_t needed = start;
    uint64_t weight = 0;
    for (size_t at = start; at < order.size() && run.weight < piece && weight < 2 * piece; at++) {
        for (BasicBlock *from : predecessors(order[at])) {
            if (at > start && ranks.lookup(from) < start)
                return run;
            needed = std::max(needed, ranks.lookup(from));
        }
        weight += block_weight + order[at]->size();
        if (needed <= at)
            run = {at + 1, weight};
    }
    return run;
}

// Without the marks, the variables that carry results are plain to promote, and no pass has to colour them.
void drop_lifetimes(BasicBlock &block)
{
    for (Instruction &at : make_early_inc_range(block))
        if (at.isLifetimeStartOrEnd())
            at.eraseFromParent();
}

// The extractor visits all uses of each input, so it is shown stand-ins that only this piece uses.
void extract(ArrayRef<BasicBlock *> blocks, const CodeExtractorAnalysisCache &cache)
{
    BasicBlock &entry = blocks[0]->getParent()->getEntryBlock();
    SmallPtrSet<BasicBlock *, 32> inside(from_range, blocks);
    MapVector<Value *, Instruction *> stand_ins;
    for (BasicBlock *block : blocks)
        for (Instruction &at : make_range(block->getFirstNonPHIIt(), block->end()))
            for (Use &use : at.operands()) {
                auto *definition = dyn_cast<Instruction>(use);
                if (definition ? inside.contains(definition->getParent()) : !isa<Argument>(use))
                    continue;
                Instruction *&stand_in = stand_ins[use];
                if (!stand_in)
                    stand_in = new FreezeInst(use, "", entry.getTerminator()->getIterator());
                use.set(stand_in);
            }
    // Masks travel in memory: unoptimized x86 code cannot pass them.
    CodeExtractor extractor(blocks, nullptr, /*AggregateArgs=*/true);
    SetVector<Value *> inputs, outputs;
    extractor.findInputsOutputs(inputs, outputs, {});
    for (Value *value : concat<Value *const>(inputs, outputs))
        if (!value->getType()->isVectorTy() || !value->getType()->isIntOrIntVectorTy(1))
            extractor.excludeArgFromAggregate(value);
    extractor.extractCodeRegion(cache);
    for (auto [input, stand_in] : stand_ins) {
        stand_in->replaceAllUsesWith(input);
        stand_in->eraseFromParent();
    }
}

} // namespace

extern "C" void ferrocl_outline(LLVMValueRef value, uint64_t piece, uint64_t block_weight)
{
    Function &function = *unwrap<Function>(value);
    for (BasicBlock &block : function)
        drop_lifetimes(block);
    shorten_blocks(function, piece / 4);
    SmallVector<BasicBlock *> order = nested_order(function);
    Ranks ranks;
    for (BasicBlock *block : order)
        ranks.try_emplace(block, ranks.size());
    SmallVector<ArrayRef<BasicBlock *>> pieces;
    for (size_t start = 1; start < order.size();) {
        Run run = run_from(start, order, ranks, piece, block_weight);
        if (run.weight >= piece / 8)
            pieces.push_back(ArrayRef(order).slice(start, run.end - start));
        start = run.end;
    }
    // The cache serves only variables with lifetimes, and the function's own would be searched for each piece.
    std::unique_ptr<Function> empty(Function::Create(function.getFunctionType(), Function::ExternalLinkage));
    CodeExtractorAnalysisCache cache(*empty);
    for (ArrayRef<BasicBlock *> blocks : pieces)
        extract(blocks, cache);
    for (BasicBlock &block : function)
        drop_lifetimes(block);
}
