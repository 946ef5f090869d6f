package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// warmUp is how many messages pass before the clock starts.
func warmUp() int { return max(1, *count/10) }

// stopwatch times the messages that follow the warm-up.
type stopwatch struct {
	passed  atomic.Int64
	once    sync.Once
	started time.Time
	untimed int64
}

func (s *stopwatch) add(messages int) {
	if passed := s.passed.Add(int64(messages)); passed >= int64(warmUp()) {
		s.once.Do(func() { s.started, s.untimed = time.Now(), passed })
	}
}

func (s *stopwatch) rate() float64 {
	return float64(s.passed.Load()-s.untimed) / time.Since(s.started).Seconds()
}

// publish sends -count messages as fast as they are confirmed. Callers take batches in rotation.
func publish(ctx context.Context) figures {
	to := connect(ctx)
	var watch stopwatch
	var callers sync.WaitGroup
	for caller := range *inFlight {
		callers.Go(func() {
			for first := caller * *batch; first < *count; first += *inFlight * *batch {
				texts := make([][]byte, min(*batch, *count-first))
				for i := range texts {
					texts[i] = message(first + i)
				}
				if *batch == 1 {
					check(to.Publish(ctx, *topic, texts[0]))
				} else {
					check(to.BulkPublish(ctx, *topic, texts))
				}
				watch.add(len(texts))
			}
		})
	}
	callers.Wait()
	return figures{"rate": watch.rate()}
}

// stored checks what publish, with the same flags, left in Redis: each caller's messages in order.
func stored(ctx context.Context) figures {
	client := redis.NewClient(&redis.Options{Addr: fmt.Sprint("127.0.0.1:", *redisPort)})
	found := newTally(*count)
	for from := "-"; ; {
		page := must(client.XRangeN(ctx, *topic, from, "+", 1000).Result())
		if len(page) == 0 {
			return found.figures()
		}
		for _, entry := range page {
			event, _ := entry.Values["data"].(string)
			number := numberOf(unwrap([]byte(event)))
			found.add(number, number / *batch % *inFlight)
		}
		from = "(" + page[len(page)-1].ID
	}
}

// drain takes the first -count messages of a backlog, which may be longer.
// If it may miss some, it waits only for the second half: the built-in can lose its first few.
func drain(ctx context.Context) figures {
	from := must(connect(ctx).open(ctx, *topic))
	found := newTally(*count)
	var watch stopwatch
	firstAwaited := 0
	if tolerates("missed") {
		firstAwaited = *count / 2
	}
	for awaited := *count - firstAwaited; awaited > 0; {
		text, err := from.Next()
		if err != nil {
			check(fmt.Errorf("after %d of %d messages: %w", found.distinct, *count, err))
		}
		if number := numberOf(text); number < *count && found.add(number, 0) && number >= firstAwaited {
			awaited--
		}
		time.Sleep(*pause)
		watch.add(1)
	}
	result := found.figures()
	result["rate"] = watch.rate()
	return result
}
