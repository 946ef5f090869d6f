// The benchmark's load generator: load [flags] WORKLOAD.
//
// It plays an application on daprd's gRPC port, or daprd on a component's socket, and prints what
// it measured as JSON. It fails if a message was missed, repeated, reordered or stale.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

var (
	port      = flag.Int("port", 0, "daprd's gRPC port on 127.0.0.1")
	socket    = flag.String("socket", "", "a component's socket, to use in place of -port")
	settings  = flag.String("settings", "{}", "with -socket: the Component's metadata, as JSON")
	redisPort = flag.Int("redis-port", 0, "stored: Redis's port on 127.0.0.1")
	topic     = flag.String("topic", "bench", "the topic, or the prefix of several")
	topics    = flag.Int("topics", 1, "how many topics")
	busy      = flag.Int("busy", 1, "fleet: how many topics carry messages at a time")
	keys      = flag.Int("keys", 1, "keyed: how many keys")
	replicas  = flag.String("replicas", "", "keyed: daprds' gRPC ports on 127.0.0.1, separated by commas")
	count     = flag.Int("count", 1000, "how many messages; groups: how many instances")
	size      = flag.Int("size", 256, "bytes in a message")
	inFlight  = flag.Int("in-flight", 1, "callers running at once")
	batch     = flag.Int("batch", 1, "publish, stored: messages in a call; above 1 is a bulk publish")
	pause     = flag.Duration("pause", 0, "drain, keyed: the time that a message takes")
	rate      = flag.Int("rate", 1000, "paced, fleet: messages a second, over all topics")
	churn     = flag.Duration("churn", 0, "paced: close and reopen one topic this often")
	linger    = flag.Duration("linger", 10*time.Second, "paced, fleet: how long to wait for the last messages")
	tolerate  = flag.String("tolerate", "", "faults to count without failing, separated by commas")
	timeout   = flag.Duration("timeout", time.Minute, "the limit for the whole run")
)

// figures are a workload's measurements and its counts of faults, by name.
type figures map[string]float64

var faults = []string{"missed", "repeated", "reordered", "stale"}

var workloads = map[string]func(context.Context) figures{
	"publish": publish, "stored": stored, "drain": drain, "paced": paced, "idle": idle, "reopen": reopen,
	"fleet": fleet, "groups": groups, "opening": opening, "quiet": quiet, "keyed": keyed,
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func tolerates(fault string) bool { return slices.Contains(strings.Split(*tolerate, ","), fault) }

func topicName(index int) string { return fmt.Sprint(*topic, "-", index) }

func main() {
	flag.Parse()
	workload := workloads[flag.Arg(0)]
	if workload == nil || flag.NArg() != 1 {
		log.Fatal("usage: load [flags] ", strings.Join(slices.Sorted(maps.Keys(workloads)), "|"))
	}
	if min(*topics, *busy, *keys, *count, *inFlight, *batch, *rate) < 1 || *size < headerSize {
		log.Fatalf("counts must be positive, and -size at least %d", headerSize)
	}
	debug.SetGCPercent(800) // Leave the cores to the programs being measured.
	ctx, cancel := context.WithTimeout(context.Background(), *timeout)
	defer cancel()

	result := workload(ctx)
	check(json.NewEncoder(os.Stdout).Encode(result))
	for _, fault := range faults {
		if result[fault] > 0 && !tolerates(fault) {
			log.Fatalf("%.0f messages were %s", result[fault], fault)
		}
	}
}
