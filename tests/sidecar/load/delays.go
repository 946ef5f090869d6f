package main

import (
	"context"
	"slices"
	"time"
)

// The rest before each timed step, in which the requests that the last one caused can end.
const rest = 150 * time.Millisecond

func milliseconds(span time.Duration) float64 { return span.Seconds() * 1000 }

// medianTime runs steps 0 to -topics one after another, and returns the median in milliseconds.
func medianTime(step func(index int)) float64 {
	times := make([]float64, *topics)
	for index := range times {
		time.Sleep(rest)
		start := time.Now()
		step(index)
		times[index] = milliseconds(time.Since(start))
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// opening times new subscriptions, from the request until a message published right after arrives.
func opening(ctx context.Context) figures {
	to := connect(ctx)
	openAndEcho := func(index int) { echo(ctx, to, must(to.open(ctx, topicName(index))), index, 0) }
	openAndEcho(*topics) // The first one also pays for connections and scripts that all share.
	return figures{"open_ms": medianTime(openAndEcho)}
}

// quiet leaves -topics idle through a checkpoint, and times the first message on each. It then
// times as many on one topic, which has just carried a burst and so is busy.
func quiet(ctx context.Context) figures {
	const burst = 20
	to := connect(ctx)
	subscriptions := openAll(ctx, to)
	checkpoint()
	result := figures{"quiet_ms": medianTime(func(index int) { echo(ctx, to, subscriptions[index], index, 1) })}
	for number := range burst {
		echo(ctx, to, subscriptions[0], 0, number)
	}
	result["busy_ms"] = medianTime(func(number int) { echo(ctx, to, subscriptions[0], 0, number) })
	return result
}
