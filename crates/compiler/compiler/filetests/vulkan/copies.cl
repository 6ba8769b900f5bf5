// A long copy is a loop of wide accesses.
// passes: expand-copies
// target: vulkan
// output: after expand-copies
// not: call void @llvm.memcpy
// check: phi i64
// check: load <4 x i32>
// check: store <4 x i32>
typedef struct {
    float4 rows[100];
} Matrix;

kernel void k(global Matrix *to, global const Matrix *from) { *to = *from; }
