// OpenCL C cannot look inside its opaque types. A transparent union with the name that such a type has in a mangled
// name is passed as a pointer, so a function that takes one defines the built-in function.
#pragma once

#define OPAQUE(NAME, POINTEE) \
    typedef union __attribute__((transparent_union)) ocl_##NAME { POINTEE *pointer; } ocl_##NAME;

OPAQUE(sampler, const global void)
OPAQUE(event, global void)
OPAQUE(reserveid, global void)
OPAQUE(queue, global void)
OPAQUE(clkevent, global void)
