package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"time"
)

// checkpoint prints an empty line and waits for one back, so that our parent can take measurements.
func checkpoint() {
	fmt.Println()
	must(bufio.NewReader(os.Stdin).ReadString('\n'))
}

// echo proves that a subscription works: the next message must be the one published now.
func echo(ctx context.Context, to target, from subscription, index, number int) {
	check(to.Publish(ctx, topicName(index), message(number)))
	if got := numberOf(must(from.Next())); got != number {
		log.Fatalf("%s delivered message %d, not %d", topicName(index), got, number)
	}
}

// openAll opens -topics subscriptions, and passes a message through each.
func openAll(ctx context.Context, to target) []subscription {
	subscriptions := make([]subscription, *topics)
	for index := range subscriptions {
		subscriptions[index] = must(to.open(ctx, topicName(index)))
	}
	time.Sleep(100 * time.Millisecond) // daprd confirms a little before it can deliver.
	for index, from := range subscriptions {
		echo(ctx, to, from, index, 0)
	}
	return subscriptions
}

// idle holds -topics subscriptions through a checkpoint, with a message on each before and after.
func idle(ctx context.Context) figures {
	to := connect(ctx)
	subscriptions := openAll(ctx, to)
	checkpoint()
	for index, from := range subscriptions {
		echo(ctx, to, from, index, 1)
	}
	return figures{}
}

// reopen opens a subscription, passes one message through it and closes it, -count times.
// It has a checkpoint after the warm-up, and another at the end.
func reopen(ctx context.Context) figures {
	if *topics%*inFlight != 0 {
		log.Fatal("-topics must be a multiple of -in-flight, so that callers share no topic")
	}
	to := connect(ctx)
	cycle := func(first, end int) {
		together(end-first, func(job int) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			index := (first + job) % *topics
			echo(ctx, to, must(to.open(ctx, topicName(index))), index, first+job)
		})
	}
	cycle(0, warmUp())
	checkpoint()
	start := time.Now()
	cycle(warmUp(), *count)
	result := figures{"rate": float64(*count-warmUp()) / time.Since(start).Seconds()}
	checkpoint()
	return result
}
