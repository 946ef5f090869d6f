package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	api "github.com/dapr/dapr/pkg/proto/runtime/v1"

	"sidecar/app"
)

// storeKeyed publishes -count messages in order, and returns each one's key. The keys are drawn at
// random: in rotation, two messages of one key would never be near enough to race.
func storeKeyed(ctx context.Context, to *app.Client) []int {
	const perCall = 200
	random := rand.New(rand.NewPCG(1, 1))
	keyOf := make([]int, *count)
	for first := 0; first < *count; first += perCall {
		request := &api.BulkPublishRequest{PubsubName: pubsubName, Topic: *topic}
		for number := first; number < min(first+perCall, *count); number++ {
			keyOf[number] = random.IntN(*keys)
			request.Entries = append(request.Entries, &api.BulkPublishRequestEntry{
				EntryId: strconv.Itoa(number), Event: message(number), ContentType: "text/plain",
				Metadata: map[string]string{"partitionKey": fmt.Sprint("key-", keyOf[number])},
			})
		}
		// daprd 1.14 has only this name for the call.
		if failed := must(to.API.BulkPublishEventAlpha1(ctx, request)).GetFailedEntries(); len(failed) > 0 {
			log.Fatalf("%d entries failed: %s", len(failed), failed[0].GetError())
		}
	}
	return keyOf
}

// workshop runs the handlers of every replica. It counts a message as reordered if its handler
// starts before that of the previous message with its key has finished.
type workshop struct {
	mutex     sync.Mutex
	arrivals  *tally
	previous  []int // For each message, the one before it with the same key, or -1.
	finished  []bool
	reordered int
}

func newWorkshop(keyOf []int) *workshop {
	w := &workshop{arrivals: newTally(len(keyOf)), finished: make([]bool, len(keyOf))}
	latest := map[int]int{}
	for number, key := range keyOf {
		before, found := latest[key]
		if !found {
			before = -1
		}
		w.previous, latest[key] = append(w.previous, before), number
	}
	return w
}

// handle takes -pause, and reports whether the message is new.
func (w *workshop) handle(number int) bool {
	w.mutex.Lock()
	isNew := w.arrivals.add(number, 0)
	if before := w.previous[number]; isNew && before >= 0 && !w.finished[before] {
		w.reordered++
	}
	w.mutex.Unlock()
	time.Sleep(*pause)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.finished[number] = true
	return isNew
}

// keyed stores a backlog with -keys keys, and has the daprds of -replicas work it off together.
func keyed(ctx context.Context) figures {
	var clients []*app.Client
	for port := range strings.SplitSeq(*replicas, ",") {
		clients = append(clients, must(app.Dial(must(strconv.Atoi(port)), pubsubName)))
	}
	w := newWorkshop(storeKeyed(ctx, clients[0]))
	var watch stopwatch
	var unhandled sync.WaitGroup
	unhandled.Add(*count)
	for _, client := range clients {
		go func() {
			from := must(client.Subscribe(ctx, *topic, nil))
			for {
				event := must(from.Receive())
				go func() {
					isNew := w.handle(numberOf(event.GetData()))
					check(from.Ack(event))
					if isNew {
						watch.add(1)
						unhandled.Done()
					}
				}()
			}
		}()
	}
	unhandled.Wait()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	result := w.arrivals.figures()
	result["rate"], result["reordered"] = watch.rate(), float64(w.reordered)
	return result
}
