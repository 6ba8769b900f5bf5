// Variables with constant offsets stay in registers, so checked code asks only at its start and before the store.
// passes: instrument
// version: checked width=1
// output: after instrument
// count 2: call i64 @__ferrocl_service(
typedef struct { float3 place; float mass; } Body;

void weigh(Body *body, float mass) { body->mass = mass; }

kernel void k(global float3 *out, float mass) {
    Body body;
    body.place = 1;
    body.place.y = 2;
    weigh(&body, mass);
    *out = body.place * body.mass;
}
