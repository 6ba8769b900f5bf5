// Describes a kernel's variables to a debugger. `src/cpu/debugging.rs` tells how, and names the steps.

#include "bridge.h"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace {

// The variables of the frame, each with its expression and its location.
constexpr StringLiteral FRAME_VARIABLES = "ferrocl.frame";
// The frame starts with these, each three 64-bit numbers.
constexpr StringLiteral WORK_ITEM_FIELDS[] = {"global_id", "local_id", "group_id", "global_size", "local_size"};
constexpr uint64_t WORK_ITEM_BYTES = std::size(WORK_ITEM_FIELDS) * 3 * 8;
constexpr StringLiteral GROUP_NAME = "work_group";
constexpr uint64_t LARGEST_ALIGNMENT = 128;
constexpr unsigned LOCAL_SPACE = 3;

SmallVector<DbgVariableRecord *> records_of(Function &function)
{
    SmallVector<DbgVariableRecord *> records;
    for (Instruction &at : instructions(function))
        for (DbgVariableRecord &record : filterDbgVars(at.getDbgRecordRange()))
            records.push_back(&record);
    return records;
}

void declare(Value *address, DILocalVariable *variable, ArrayRef<uint64_t> steps, DILocation *at, Instruction *before)
{
    DIExpression *expression = DIExpression::get(at->getContext(), steps);
    auto *record = DbgVariableRecord::createDVRDeclare(address, variable, expression, at);
    before->getParent()->insertDbgRecordBefore(record, before->getIterator());
}

DILocation *head_of(DISubprogram *function, DILocation *inlined_at = nullptr)
{
    return DILocation::get(function->getContext(), function->getLine(), 0, function, inlined_at);
}

// A variable that has no fixed address is shown as a variable of each function that uses it.
void describe_as_local(GlobalVariable &global, Value *address, Instruction *before)
{
    SmallVector<DIGlobalVariableExpression *, 1> descriptions;
    global.getDebugInfo(descriptions);
    DISubprogram *function = before->getFunction()->getSubprogram();
    if (!function || descriptions.empty())
        return;
    DIGlobalVariable *own = descriptions.front()->getVariable();
    DIBuilder builder(*global.getParent());
    auto *local = builder.createAutoVariable(function, own->getName(), own->getFile(), own->getLine(), own->getType());
    declare(address, local, {}, head_of(function), before);
}

DIType *size_type(DIBuilder &builder) { return builder.createBasicType("size_t", 64, dwarf::DW_ATE_unsigned); }

DIType *work_item_type(DIBuilder &builder)
{
    auto *triple = builder.createArrayType(3 * 64, 0, size_type(builder),
                                           builder.getOrCreateArray({builder.getOrCreateSubrange(0, 3)}));
    SmallVector<Metadata *> members;
    for (StringRef name : WORK_ITEM_FIELDS) {
        uint64_t bits = 3 * 64, offset = members.size() * bits;
        members.push_back(builder.createMemberType(nullptr, name, nullptr, 0, bits, 0, offset, DINode::FlagZero, triple));
    }
    return builder.createStructType(nullptr, "ferrocl_work_item", nullptr, 0, 8 * WORK_ITEM_BYTES, 0, DINode::FlagZero,
                                    nullptr, builder.getOrCreateArray(members));
}

// One block of private memory for all the variables of a work-item.
class Frame {
    Module &module;
    uint64_t size = WORK_ITEM_BYTES;
    // For the variables that are held in pieces.
    DenseMap<std::pair<DILocalVariable *, DILocation *>, uint64_t> homes;

    uint64_t reserve(uint64_t bytes, uint64_t alignment)
    {
        uint64_t offset = alignTo(size, alignment);
        size = offset + bytes;
        return offset;
    }

    // Each use gets an address of its own, so only the frame's is kept in a register.
    Value *address(uint64_t offset, Instruction *before)
    {
        Value *index = ConstantInt::get(Type::getInt64Ty(module.getContext()), offset);
        return GetElementPtrInst::Create(Type::getInt8Ty(module.getContext()), start, index, "", before->getIterator());
    }

    // `steps` follow the variable's place in the frame.
    void list(DILocalVariable *variable, DILocation *at, uint64_t offset, ArrayRef<uint64_t> steps = {})
    {
        SmallVector<uint64_t> all{dwarf::DW_OP_deref, dwarf::DW_OP_plus_uconst, offset};
        all.append(steps.begin(), steps.end());
        Metadata *entry[] = {variable, DIExpression::get(module.getContext(), all), at};
        module.getOrInsertNamedMetadata(FRAME_VARIABLES)->addOperand(MDTuple::get(module.getContext(), entry));
    }

    void move(AllocaInst *slot, uint64_t offset)
    {
        for (Use &use : make_early_inc_range(slot->uses())) {
            auto *user = cast<Instruction>(use.getUser());
            if (user->isLifetimeStartOrEnd()) {
                user->eraseFromParent();
            } else if (!isa<PHINode>(user)) {
                use.set(address(offset, user));
                cast<Instruction>(use.get())->setDebugLoc(user->getDebugLoc());
            }
        }
        slot->replaceAllUsesWith(address(offset, start->getNextNode()));
        slot->eraseFromParent();
    }

    void copy(Value *value, uint64_t offset, DbgVariableRecord &record)
    {
        Instruction *before = record.getMarker()->MarkedInstr;
        new StoreInst(value, address(offset, before), false, Align(1), before->getIterator());
    }

    // An optimizer has split the variable, or made values of it. Each of those is then also stored in the frame.
    void add_piece(DbgVariableRecord &record, Value *value, AllocaInst *slot)
    {
        DILocalVariable *variable = record.getVariable();
        auto piece = record.getExpression()->getFragmentInfo();
        uint64_t whole = divideCeil(variable->getSizeInBits().value_or(0), 8), within = piece ? piece->OffsetInBits / 8 : 0;
        uint64_t bytes = module.getDataLayout().getTypeStoreSize(slot ? slot->getAllocatedType() : value->getType());
        if (record.getExpression()->getNumElements() != (piece ? 3 : 0) || within + bytes > whole)
            return;
        auto [home, is_new] = homes.try_emplace({variable, record.getDebugLoc().getInlinedAt()});
        if (is_new) {
            home->second = reserve(whole, std::min(PowerOf2Ceil(whole), LARGEST_ALIGNMENT));
            list(variable, record.getDebugLoc(), home->second);
        }
        if (!record.isDbgDeclare())
            copy(value, home->second + within, record);
        else if (slot && isAligned(slot->getAlign(), home->second + within))
            move(slot, home->second + within);
    }

public:
    AllocaInst *start;

    explicit Frame(Function &function) : module(*function.getParent())
    {
        start = new AllocaInst(Type::getInt8Ty(module.getContext()), 0, nullptr, Align(LARGEST_ALIGNMENT), "frame",
                               function.getEntryBlock().begin());
    }

    void add(DbgVariableRecord &record)
    {
        if (record.hasArgList() || record.isKillLocation())
            return;
        Value *value = record.getVariableLocationOp(0);
        auto *slot = record.isDbgDeclare() ? dyn_cast<AllocaInst>(value) : nullptr;
        if (slot && slot->getAlign() > LARGEST_ALIGNMENT)
            slot = nullptr;
        if (!record.isDbgDeclare() || record.getExpression()->isFragment())
            return add_piece(record, value, slot);
        SmallVector<uint64_t> steps(record.getExpression()->getElements());
        uint64_t offset;
        if (slot) {
            offset = reserve(*slot->getAllocationSize(module.getDataLayout()), slot->getAlign().value());
            move(slot, offset);
        } else {
            offset = reserve(8, 8);
            copy(value, offset, record);
            steps.insert(steps.begin(), dwarf::DW_OP_deref);
        }
        list(record.getVariable(), record.getDebugLoc(), offset, steps);
    }

    // Gives each inlined function the variable `work_item`, unless it has one of its own.
    void add_work_items(Function &function)
    {
        SetVector<std::pair<DISubprogram *, DILocation *>> calls;
        for (Instruction &at : instructions(function))
            for (DILocation *place = at.getDebugLoc(); place; place = place->getInlinedAt())
                calls.insert({place->getScope()->getSubprogram(), place->getInlinedAt()});
        DIBuilder builder(module);
        DIType *type = work_item_type(builder);
        auto has_the_name = [](DINode *node) {
            return isa<DILocalVariable>(node) && cast<DILocalVariable>(node)->getName() == "work_item";
        };
        for (auto [callee, at] : calls)
            if (none_of(callee->getRetainedNodes(), has_the_name))
                list(builder.createAutoVariable(callee, "work_item", callee->getFile(), callee->getLine(), type, false,
                                                DINode::FlagArtificial),
                     head_of(callee, at), 0);
    }

    void finish() { start->setAllocatedType(ArrayType::get(start->getAllocatedType(), size)); }
};

bool calls(Instruction &at, Function *function)
{
    return isa<CallInst>(at) && cast<CallInst>(at).getCalledFunction() == function;
}

// Visits all that control reaches from `pending`, but goes past no instruction for which `visit` gives false.
void walk(SmallVector<Instruction *> pending, function_ref<bool(Instruction &)> visit)
{
    SmallPtrSet<BasicBlock *, 32> entered;
    while (!pending.empty()) {
        Instruction *at = pending.pop_back_val();
        if (!visit(*at))
            continue;
        if (!at->isTerminator())
            pending.push_back(at->getNextNode());
        else
            for (unsigned index = 0; index < at->getNumSuccessors(); index++)
                if (entered.insert(at->getSuccessor(index)).second)
                    pending.push_back(&at->getSuccessor(index)->front());
    }
}

// The group function, as a loop that has the kernel inlined once for each region.
class Group {
    Function &function;
    Function *boundary, *show_frame;
    DISubprogram *description;
    // Holds the address of the running work-item's frame.
    AllocaInst *current;
    DenseMap<Instruction *, DebugLoc> locations;

public:
    // Lines of the text that stands for the loop.
    static constexpr unsigned LOOP_LINE = 2, CALL_LINE = 3;

    Group(Function &function, Function *boundary, Function *show_frame, StringRef file_name)
        : function(function), boundary(boundary), show_frame(show_frame)
    {
        Module &module = *function.getParent();
        LLVMContext &context = module.getContext();
        DIBuilder builder(module, true, *module.debug_compile_units_begin());
        DIFile *file = builder.createFile(file_name, "");
        DIType *size = size_type(builder);
        auto *type = builder.createSubroutineType(builder.getOrCreateTypeArray({nullptr, size, size, size}));
        description = builder.createFunction(file, GROUP_NAME, "", file, LOOP_LINE, type, LOOP_LINE, DINode::FlagPrototyped,
                                             DISubprogram::SPFlagDefinition | DISubprogram::SPFlagLocalToUnit);
        function.setSubprogram(description);

        Instruction *first = &*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
        current = new AllocaInst(PointerType::get(context, 0), 0, "current", function.getEntryBlock().begin());
        auto *zeros = ConstantAggregateZero::get(ArrayType::get(Type::getInt64Ty(context), 3));
        auto *nobody = new GlobalVariable(module, zeros->getType(), true, GlobalValue::PrivateLinkage, zeros, "nobody",
                                          nullptr, GlobalValue::NotThreadLocal, 0);
        new StoreInst(nobody, current, true, first->getIterator());
        for (auto [index, name] : enumerate(std::array{"x", "y", "z"}))
            declare(current, builder.createParameterVariable(description, name, index + 1, file, LOOP_LINE, size),
                    {dwarf::DW_OP_deref, dwarf::DW_OP_plus_uconst, 8 * index}, head_of(description), first);
    }

    // A debugger stops at one address of a line in each inlined call. Regions share lines, so each is a call of its own.
    void describe_region(Instruction *start)
    {
        // What comes before the region's first line belongs to the loop, so the frame and the arguments are set by then.
        SmallVector<Instruction *> shown, entries;
        walk({start->getNextNode()}, [&](Instruction &at) {
            if (calls(at, show_frame))
                shown.push_back(&at);
            return !calls(at, show_frame) && !calls(at, boundary);
        });
        walk(shown, [&](Instruction &at) {
            if (at.getDebugLoc())
                entries.push_back(&at);
            return !at.getDebugLoc() && !calls(at, boundary);
        });
        if (entries.empty())
            return;
        LLVMContext &context = function.getContext();
        DILocation *call = DILocation::getDistinct(context, CALL_LINE, 0, description);
        DenseMap<const MDNode *, MDNode *> chains;
        auto inlined = [&](DILocation *at) {
            DebugLoc chain = DebugLoc::appendInlinedAt(at, call, context, chains);
            return DILocation::get(context, at->getLine(), at->getColumn(), at->getScope(), chain);
        };
        walk(entries, [&](Instruction &at) {
            // A block's start belongs to the function of what follows, but no breakpoint may stop before it.
            Instruction *next = &at;
            if (calls(at, show_frame))
                while (!next->getDebugLoc() && !next->isTerminator())
                    next = next->getNextNode();
            DILocation *place = next->getDebugLoc();
            if (place && next != &at)
                place = DILocation::get(context, 0, 0, place->getScope(), place->getInlinedAt());
            locations[&at] = place ? inlined(place) : nullptr;
            return !calls(at, boundary);
        });
        for (MDNode *entry : function.getParent()->getOrInsertNamedMetadata(FRAME_VARIABLES)->operands())
            declare(current, cast<DILocalVariable>(entry->getOperand(0)), cast<DIExpression>(entry->getOperand(1))->getElements(),
                    inlined(cast<DILocation>(entry->getOperand(2))), current->getNextNode());
    }

    // The code generator would mix the instructions of a block's lines, and stepping would go back and forth.
    void split_at_lines()
    {
        SmallVector<Instruction *> starts;
        for (BasicBlock &block : drop_begin(function)) {
            DILocation *last = nullptr;
            for (Instruction &at : make_range(block.getFirstNonPHIIt(), block.end())) {
                DILocation *own = at.getDebugLoc();
                if (own && last && (own->getLine() != last->getLine() || own->getInlinedAt() != last->getInlinedAt()))
                    starts.push_back(&at);
                last = own ? own : last;
            }
        }
        for (Instruction *start : reverse(starts)) {
            BasicBlock *head = start->getParent();
            head->splitBasicBlock(start);
            head->getTerminator()->setDebugLoc(head->getTerminator()->getPrevNode()->getDebugLoc());
        }
    }

    void finish()
    {
        DebugLoc loop = DILocation::get(function.getContext(), LOOP_LINE, 0, description);
        for (Instruction &at : make_early_inc_range(instructions(function))) {
            at.setDebugLoc(locations.lookup_or(&at, loop));
            at.setMetadata(LLVMContext::MD_loop, nullptr);
            if (calls(at, show_frame))
                (new StoreInst(at.getOperand(0), current, true, at.getIterator()))->setDebugLoc(at.getDebugLoc());
            if (calls(at, show_frame) || calls(at, boundary))
                at.eraseFromParent();
        }
        split_at_lines();
    }
};

// A debugger moves a breakpoint down to the next line that has code, and each kernel is a library of its own. A
// breakpoint in a kernel that is not loaded yet would end up in this one, so the line above each function gets code that
// never runs.
void catch_foreign_breakpoints(Module &module)
{
    SetVector<DISubprogram *> functions;
    for (Function &function : module)
        for (Instruction &at : instructions(function))
            for (DILocation *place = at.getDebugLoc(); place; place = place->getInlinedAt())
                functions.insert(place->getScope()->getSubprogram());
    LLVMContext &context = module.getContext();
    auto *type = FunctionType::get(Type::getVoidTy(context), false);
    DIBuilder builder(module, true, *module.debug_compile_units_begin());
    for (DISubprogram *function : functions) {
        if (function->getLine() <= 1 || function->getName() == GROUP_NAME)
            continue;
        unsigned line = function->getLine() - 1;
        auto *above = Function::Create(type, GlobalValue::ExternalLinkage, "ferrocl.not_loaded", module);
        above->setVisibility(GlobalValue::HiddenVisibility);
        above->setSubprogram(builder.createFunction(
            function->getFile(), "code_that_is_not_loaded", "", function->getFile(), line,
            builder.createSubroutineType(builder.getOrCreateTypeArray({nullptr})), line, DINode::FlagArtificial,
            DISubprogram::SPFlagDefinition));
        ReturnInst::Create(context, BasicBlock::Create(context, "", above))->setDebugLoc(head_of(above->getSubprogram()));
    }
}

// Only constants are still variables of the module. The others would be shown twice, once as optimized out.
void forget_moved_variables(Module &module)
{
    SmallPtrSet<Metadata *, 8> present;
    for (GlobalVariable &global : module.globals()) {
        SmallVector<DIGlobalVariableExpression *, 1> descriptions;
        global.getDebugInfo(descriptions);
        if (global.getAddressSpace() != LOCAL_SPACE)
            present.insert(descriptions.begin(), descriptions.end());
    }
    for (DICompileUnit *unit : module.debug_compile_units()) {
        SmallVector<Metadata *> kept;
        for (DIGlobalVariableExpression *description : unit->getGlobalVariables())
            if (present.contains(description) || description->getExpression()->isConstant())
                kept.push_back(description);
        unit->replaceGlobalVariables(MDTuple::get(module.getContext(), kept));
    }
}

} // namespace

extern "C" void ferrocl_drop_variable_records(LLVMModuleRef module)
{
    for (Function &function : *unwrap(module))
        for (Instruction &at : instructions(function))
            at.dropDbgRecords();
}

extern "C" void ferrocl_strip_debug_info(LLVMValueRef function) { stripDebugInfo(*unwrap<Function>(function)); }

extern "C" void ferrocl_describe_as_local(LLVMValueRef variable, LLVMValueRef address, LLVMValueRef before)
{
    describe_as_local(*unwrap<GlobalVariable>(variable), unwrap(address), unwrap<Instruction>(before));
}

extern "C" LLVMValueRef ferrocl_gather_variables(LLVMValueRef item)
{
    Function &function = *unwrap<Function>(item);
    Frame frame(function);
    for (DbgVariableRecord *record : records_of(function))
        frame.add(*record);
    for (Instruction &at : instructions(function))
        at.dropDbgRecords();
    frame.add_work_items(function);
    frame.finish();
    return wrap(frame.start);
}

extern "C" void ferrocl_describe_group(LLVMValueRef group, LLVMValueRef boundary, LLVMValueRef show_frame, Bytes file_name)
{
    Function &function = *unwrap<Function>(group);
    Group described(function, unwrap<Function>(boundary), unwrap<Function>(show_frame), file_name.text());
    for (Instruction &at : instructions(function))
        if (calls(at, unwrap<Function>(boundary)))
            described.describe_region(&at);
    described.finish();
    Module &module = *function.getParent();
    module.eraseNamedMetadata(module.getOrInsertNamedMetadata(FRAME_VARIABLES));
    forget_moved_variables(module);
    catch_foreign_breakpoints(module);
}
