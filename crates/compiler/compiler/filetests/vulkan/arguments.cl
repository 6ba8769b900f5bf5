// Only the words that the kernel reads are pushed: the low one of its first id, the buffer, and one member of the
// struct.
// passes: push-arguments
// target: vulkan
// version: full narrow 1d local=64,1,1
// output: asm
// check: OpTypePointer PushConstant
// output: needs
// check: pushed: [
// check: 0,
// check: 256,
// check: 260,
// check: 276,
// check: reads_record: false
typedef struct {
    float unused[3], used;
} Settings;

kernel void k(global float *out, Settings settings, long ignored) { out[get_global_id(0)] = settings.used; }
