package main

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"
)

// How long a topic of the fleet workload carries messages before another takes its place.
const busyFor = 2 * time.Second

// together does jobs 0 to `jobs`, with -in-flight of them running at once.
func together(jobs int, do func(job int)) {
	var callers sync.WaitGroup
	for caller := range *inFlight {
		callers.Go(func() {
			for job := caller; job < jobs; job += *inFlight {
				do(job)
			}
		})
	}
	callers.Wait()
}

// fleetTopic gives the first -count messages to -busy lanes in rotation. Each lane moves on to
// another topic at a moment of its own. The messages after those go one to each topic.
func fleetTopic(number int) int {
	if number >= *count {
		return number - *count
	}
	lane, turn := number%*busy, number / *busy
	stay := max(1, int(busyFor.Seconds())**rate / *busy)
	return (lane + (turn+lane)/stay**busy) % *topics
}

// fleet opens -topics, passes a message through each, and leaves them idle through a checkpoint.
// Then a changing -busy of them carry -count messages at -rate. After a second checkpoint, one
// more message shows that every topic still works.
func fleet(ctx context.Context) figures {
	if *topics%*busy != 0 {
		log.Fatal("-topics must be a multiple of -busy, so that lanes share no topic")
	}
	m := newMarket(connect(ctx), *count+*topics, fleetTopic)
	opening := time.Now()
	together(*topics, func(index int) {
		from, current := m.open(ctx, index)
		echo(ctx, m.to, from, index, 0)
		go m.listen(from, index, current)
	})
	opened := time.Since(opening)
	checkpoint()

	start := time.Now()
	var lanes sync.WaitGroup
	for lane := range *busy {
		lanes.Go(func() { m.publish(ctx, lane, *busy, start) })
	}
	lanes.Wait()
	achieved := float64(*count) / time.Since(start).Seconds()
	result := m.finalFigures()
	result["rate"], result["opening_s"] = achieved, opened.Seconds()
	checkpoint()

	together(*topics, func(index int) { m.send(ctx, *count+index) })
	last := m.finalFigures()
	for _, fault := range faults {
		result[fault] = last[fault]
	}
	return result
}

// groups holds -count instances through a checkpoint, each with its own group on the one topic.
// Each must get a message before, and another after.
func groups(ctx context.Context) figures {
	const before, after = 0, 1
	instances := make([]direct, *count)
	var started, finished sync.WaitGroup
	together(*count, func(index int) {
		name := fmt.Sprint("pod-", index)
		instances[index] = dialComponent(ctx, name, map[string]string{"consumerID": name})
		from := must(instances[index].open(ctx, *topic))
		started.Add(1)
		finished.Go(func() {
			number := numberOf(must(from.Next()))
			started.Done()
			for number != after {
				number = numberOf(must(from.Next()))
			}
		})
	})
	// One instance's publish does not wait for another's subscription, so it may take several.
	allStarted := make(chan struct{})
	go func() {
		started.Wait()
		close(allStarted)
	}()
	for waiting := true; waiting; {
		check(instances[0].Publish(ctx, *topic, message(before)))
		select {
		case <-allStarted:
			waiting = false
		case <-time.After(time.Second):
		}
	}
	checkpoint()
	start := time.Now()
	check(instances[0].Publish(ctx, *topic, message(after)))
	finished.Wait()
	return figures{"fan_out_ms": milliseconds(time.Since(start))}
}
