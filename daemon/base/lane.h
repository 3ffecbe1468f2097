/* Blocking work in lanes, so that a stalled workspace holds up nothing but itself.
 *
 * The jobs of one lane run one at a time, in order. Each runs on a thread of its own, because
 * libuv's pool has four, which long searches or a few dead mounts could fill. */
#pragma once

/* From the loop, runs `work` off it and then `done` on it, each once, and `done` never before this
 * returns. The lane's next job starts after `done`. Name a lane by the workspace that it reads. */
void lane_run(const char *lane, void (*work)(void *data), void (*done)(void *data), void *data);
/* Calls `done` once the directory has answered a look in its lane. What must touch a workspace from
 * the loop waits for this first, so that a dead mount stalls the lane in the loop's place. */
void lane_await(const char *directory, void (*done)(void *data), void *data);
