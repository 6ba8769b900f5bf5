// The driver formats a record of four words: its length, the format, and a descriptor with the value.
// passes: pack-printf
// output: after pack-printf
// check: alloca [32 x i8]
// check: store i64 4,
// check: call i64 @__ferrocl_service(i32 0,
// not: call {{}}@printf
kernel void k(int n) { printf("%d\n", n); }
