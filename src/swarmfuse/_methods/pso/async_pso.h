// Asynchronous PSO. A swarm has one lane, and the particles of a run learn of each other from a board of personal bests.
// Either each particle is a swarm of its own, or (IN_TURN) one swarm takes up the particles one after another.
//
// Side by side, a reader may catch a row of the board half written. That is still a point in the box and only serves
// as an attractor: what is reported comes from each swarm's own incumbent.
#include "velocity.h"

#if IN_TURN
#define PARTICLE s->turn
#define BOARD(type, field) (s->field)
#else
#define PARTICLE s->swarm
#define BOARD(type, field) ((GLOBAL volatile type *)s->field)
#endif
#define POSTED_X(particle, d) BOARD(scalar, board_x)[(particle) * DIM + (d)]
#define IS_PADDING (s->me > 0)  // the rest of a warp, which must stay off the board

INLINE Score posted_score(const Swarm *s, int particle) {
  const scalar value = BOARD(scalar, board_scores)[particle];
  return make_score(value, CONSTRAINED ? BOARD(scalar, board_scores)[ASYNC_PARTICLES + particle] : 0);
}

INLINE Score personal_best(const Swarm *s) {
  const Scores best = OWN_SCORE(s->my_best);
  return make_score(LANE_OF(best.value, 0), LANE_OF(best.violation, 0));
}

// ---- Topologies. The guide is the informant with the best personal best; a particle wins ties itself.

INLINE void hear(const Swarm *s, int informant, Entry *guide) {
  const Entry offered = {posted_score(s, informant), informant};
  if (beats(offered.score, guide->score)) *guide = offered;
}

#if PSO_TOPOLOGY == 0  // ring
#define LEFT (PARTICLE ? PARTICLE - 1 : ASYNC_PARTICLES - 1)
#define RIGHT (PARTICLE < ASYNC_PARTICLES - 1 ? PARTICLE + 1 : 0)
INLINE void hear_informants(const Swarm *s, Entry *guide) {
  hear(s, LEFT, guide);
  hear(s, RIGHT, guide);
}
INLINE void tend_links(Swarm *s) {}

#elif PSO_TOPOLOGY == 1  // global
INLINE void hear_informants(const Swarm *s, Entry *guide) { hear(s, *BOARD(int, leader), guide); }

// Every step renews the claim, which mends the case of two particles that make it at once.
INLINE void tend_links(Swarm *s) {
  if (THREAD == 0 && beats(posted_score(s, PARTICLE), posted_score(s, *BOARD(int, leader))))
    *BOARD(int, leader) = PARTICLE;
  BARRIER;
}

#elif PSO_TOPOLOGY == 2  // random: link K i + k is the k-th from particle i, and each listener has a chain of links
enum { NO_LINK = -1 };
INLINE void hear_informants(const Swarm *s, Entry *guide) {
  for (int link = s->first_link[PARTICLE]; link != NO_LINK; link = s->next_link[link])
    hear(s, link / PSO_INFORMANTS, guide);
}

// Draw all links after the start, and after each sweep with no improvement.
INLINE void tend_links(Swarm *s) {
  if (THREAD == 0 && PARTICLE == ASYNC_PARTICLES - 1 && (s->iteration == 0 || s->improved_at < s->iteration)) {
    u32 words[4];
    for (int i = 0; i < ASYNC_PARTICLES; i++) s->first_link[i] = NO_LINK;
    for (int link = 0; link < ASYNC_PARTICLES * PSO_INFORMANTS; link++) {
      if (link % 4 == 0) swarm_random(s, 0, link, words);
      const int listener = high_product_u32(words[link % 4], ASYNC_PARTICLES);
      s->next_link[link] = s->first_link[listener], s->first_link[listener] = link;
    }
  }
  BARRIER;
}

#else  // the user's matrix, as a list of those that each particle hears
INLINE void hear_informants(const Swarm *s, Entry *guide) {
  for (int k = s->first_heard[PARTICLE]; k < s->first_heard[PARTICLE + 1]; k++) hear(s, s->heard[k], guide);
}
INLINE void tend_links(Swarm *s) {}
#endif

INLINE real guide_coordinate(const Swarm *s, int guide, int j, int d) {
#if PSO_TOPOLOGY == 0 && !IN_TURN
  // Reading both rows along with the scores saves a trip to global memory. The choice is made by weights of 0 and 1,
  // because a compiler turns `?:` into a read that waits for the scores.
  const scalar own = guide == PARTICLE, left = guide != PARTICLE && guide == LEFT;
  return own * OWN(s->best_x, j) + left * POSTED_X(LEFT, d) + (1 - own - left) * POSTED_X(RIGHT, d);
#else
  return splat(POSTED_X(guide, d));
#endif
}

// ---- Particles that wait for their turn

INLINE void take_up_particle(Swarm *s) {
#if IN_TURN
  SET_OWN_SCORE(s->my_best, splat_score(posted_score(s, PARTICLE)));
  EACH_DIM(j, d) {
    OWN(s->x, j) = splat(s->resting_x[PARTICLE * DIM + d]);
    OWN(s->velocity, j) = splat(s->resting_velocity[PARTICLE * DIM + d]);
    OWN(s->best_x, j) = splat(POSTED_X(PARTICLE, d));
  }
#endif
}

INLINE void put_down_particle(Swarm *s) {
#if IN_TURN
  EACH_DIM(j, d) {
    s->resting_x[PARTICLE * DIM + d] = LANE_OF(OWN(s->x, j), 0);
    s->resting_velocity[PARTICLE * DIM + d] = LANE_OF(OWN(s->velocity, j), 0);
  }
#endif
}

// ---- Phases

// The first meeting follows the start, so that no particle reads an empty board.
INLINE void async_begin(Swarm *s) { s->next_sync = 1; }

INLINE void async_propose(Swarm *s) {
  if (s->iteration == 0) {
    start_point(s, splat_slot(PARTICLE));
    EACH_DIM(j, d) OWN(s->velocity, j) = first_velocity(s, OWN(s->x, j), LOW(j, d), HIGH(j, d));
  } else if (!IS_PADDING) {
    take_up_particle(s);
    Entry guide = {personal_best(s), PARTICLE};
    hear_informants(s, &guide);
    EACH_DIM(j, d) {
      const real x = OWN(s->x, j), low = LOW(j, d), high = HIGH(j, d), attractor = guide_coordinate(s, guide.index, j, d);
      real v = next_velocity(s, OWN(s->velocity, j), x, OWN(s->best_x, j), attractor, low, high);
      OWN(s->x, j) = meet_wall(s, x + v, &v, low, high);
      OWN(s->velocity, j) = v;
    }
  }
}

INLINE void async_accept(Swarm *s) {
  if (IS_PADDING) return;
  put_down_particle(s);
  if (s->iteration > 0 && !any_lane(better(s->score, OWN_SCORE(s->my_best)))) return;
  SET_OWN_SCORE(s->my_best, s->score);
  EACH_DIM(j, d) {
    OWN(s->best_x, j) = OWN(s->x, j);
    POSTED_X(PARTICLE, d) = LANE_OF(OWN(s->x, j), 0);
  }
  if (!IN_TURN) FENCE;  // the point goes out before the score that draws others to it
  if (MEMBER > 0) return;
  BOARD(scalar, board_scores)[PARTICLE] = LANE_OF(s->score.value, 0);
  if (CONSTRAINED) BOARD(scalar, board_scores)[ASYNC_PARTICLES + PARTICLE] = LANE_OF(s->score.violation, 0);
}

INLINE bool async_update(Swarm *s) {
  tend_links(s);
#if IN_TURN
  s->turn = s->turn == ASYNC_PARTICLES - 1 ? 0 : s->turn + 1;
  return s->turn == 0;
#else
  return true;
#endif
}

#if SYNCHRONISES  // meetings carry nothing: they bound how far one particle can get ahead of another
INLINE i64 async_sync(Swarm *s, int leader) { return s->iteration + s->job.drift; }
INLINE void async_after_sync(Swarm *s) {}
#endif
