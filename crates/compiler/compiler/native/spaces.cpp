// Gives the address spaces of a module other numbers. Types and constants never change, so each is made anew.

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

using namespace llvm;

namespace {

class Renumbering final : ValueMapTypeRemapper, ValueMaterializer {
    ArrayRef<unsigned> spaces;
    DenseMap<Type *, Type *> types;
    ValueToValueMapTy values;

    unsigned space(unsigned old) const { return old < spaces.size() ? spaces[old] : old; }

    Type *rebuilt(Type *type)
    {
        if (type->isPointerTy())
            return PointerType::get(type->getContext(), space(type->getPointerAddressSpace()));
        SmallVector<Type *> parts;
        for (Type *part : type->subtypes())
            parts.push_back(remapType(part));
        if (ArrayRef(parts) == type->subtypes())
            return type;
        if (auto *function = dyn_cast<FunctionType>(type))
            return FunctionType::get(parts[0], ArrayRef(parts).drop_front(), function->isVarArg());
        if (auto *structure = dyn_cast<StructType>(type))
            return StructType::get(type->getContext(), parts, structure->isPacked());
        if (auto *vector = dyn_cast<VectorType>(type))
            return VectorType::get(parts[0], vector);
        return ArrayType::get(parts[0], type->getArrayNumElements());
    }

    Type *remapType(Type *type) override
    {
        Type *result = types.lookup(type) ?: rebuilt(type);
        return types[type] = result;
    }

    // A cast may now be between equal spaces, and a null pointer is zero in all of them.
    Value *materialize(Value *value) override
    {
        auto *cast = dyn_cast<ConstantExpr>(value);
        if (!cast || cast->getOpcode() != Instruction::AddrSpaceCast)
            return nullptr;
        Constant *source = mapped(cast->getOperand(0));
        Type *type = remapType(cast->getType());
        return source->isNullValue() ? Constant::getNullValue(type)
                                     : ConstantExpr::getPointerBitCastOrAddrSpaceCast(source, type);
    }

    Constant *mapped(Constant *constant) { return MapValue(constant, values, RF_None, this, this); }

    GlobalVariable *declare(GlobalVariable &old)
    {
        auto *made = new GlobalVariable(*old.getParent(), remapType(old.getValueType()), old.isConstant(),
                                        old.getLinkage(), nullptr, "", nullptr, GlobalValue::NotThreadLocal,
                                        space(old.getAddressSpace()));
        made->copyAttributesFrom(&old);
        made->takeName(&old);
        return made;
    }

    Function *declare(Function &old)
    {
        auto *type = cast<FunctionType>(remapType(old.getFunctionType()));
        Function *made = Function::Create(type, old.getLinkage(), "", old.getParent());
        made->copyAttributesFrom(&old);
        // `takeName` would not make it an intrinsic.
        std::string name = old.getName().str();
        old.setName("");
        made->setName(name);
        made->splice(made->end(), &old);
        for (auto [from, to] : zip(old.args(), made->args()))
            values[&from] = &to;
        return made;
    }

    void define(Function &function)
    {
        RemapFunction(function, values, RF_IgnoreMissingLocals | RF_NoModuleLevelChanges, this, this);
        for (Instruction &at : make_early_inc_range(instructions(function)))
            if (isa<AddrSpaceCastInst>(at) && at.getType() == at.getOperand(0)->getType()) {
                at.replaceAllUsesWith(at.getOperand(0));
                at.eraseFromParent();
            }
        // The names of intrinsics spell their types.
        if (auto renamed = Intrinsic::remangleIntrinsicFunction(&function))
            function.replaceAllUsesWith(*renamed);
    }

public:
    explicit Renumbering(ArrayRef<unsigned> spaces) : spaces(spaces) {}

    void run(Module &module)
    {
        auto variables = to_vector(make_pointer_range(module.globals()));
        auto functions = to_vector(make_pointer_range(module.functions()));
        for (GlobalVariable *old : variables)
            values[old] = declare(*old);
        for (Function *old : functions)
            values[old] = declare(*old);
        for (GlobalVariable *old : variables)
            if (old->hasInitializer())
                cast<GlobalVariable>(values[old])->setInitializer(mapped(old->getInitializer()));
        for (Function *old : functions)
            define(*cast<Function>(values[old]));
        values.clear();
        for (GlobalVariable *old : variables)
            old->dropAllReferences();
        for (GlobalObject *old : concat<GlobalObject *>(to_vector_of<GlobalObject *>(variables),
                                                        to_vector_of<GlobalObject *>(functions))) {
            old->removeDeadConstantUsers();
            old->eraseFromParent();
        }
    }
};

} // namespace

extern "C" void ferrocl_renumber_spaces(LLVMModuleRef module, const unsigned *spaces, size_t count)
{
    Renumbering({spaces, count}).run(*unwrap(module));
}
