// A relay that makes a Redis on loopback seem distant: relay -listen PORT -redis PORT -round-trip 20ms.
//
// Each reply is held for the whole round trip, which a client cannot tell from half of it each way.
// A new connection's first request also waits for one, as it would for TCP's handshake. Requests
// overlap freely, and bandwidth is not limited. On SIGUSR1 it prints how many it has passed on.
package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	listenPort = flag.Int("listen", 0, "the port to serve, on 127.0.0.1")
	redisPort  = flag.Int("redis", 0, "Redis's port on 127.0.0.1")
	roundTrip  = flag.Duration("round-trip", 0, "the time to add")
)

const bufferBytes = 32 << 10

var requests atomic.Int64

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func loopback(port int) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }

// passRequests counts RESP arrays as it copies them. It steps over their strings, whatever those hold.
func passRequests(client, redis *net.TCPConn) {
	defer redis.CloseWrite()
	var handshake alarm
	handshake.sleepUntil(time.Now().Add(*roundTrip))
	handshake.close()
	copied := bufio.NewReaderSize(io.TeeReader(client, redis), bufferBytes)
	for {
		line, err := copied.ReadSlice('\n')
		if err != nil {
			return
		}
		if line[0] == '*' {
			requests.Add(1)
		} else if line[0] == '$' {
			length, _ := strconv.Atoi(string(bytes.TrimSpace(line[1:])))
			// If the connection has failed, the next read says so.
			_, _ = copied.Discard(length + len("\r\n"))
		}
	}
}

// reply is what one read returned, and when to pass it on. Nil data is the end of the connection.
type reply struct {
	data []byte
	due  time.Time
}

func readReplies(redis *net.TCPConn, held chan<- reply) {
	defer close(held)
	buffer := make([]byte, bufferBytes)
	for {
		length, err := redis.Read(buffer)
		due := time.Now().Add(*roundTrip)
		if err != nil {
			held <- reply{nil, due}
			return
		}
		held <- reply{bytes.Clone(buffer[:length]), due}
	}
}

func serve(client *net.TCPConn) {
	defer client.Close()
	redis, err := net.DialTCP("tcp", nil, loopback(*redisPort))
	if err != nil {
		log.Print(err)
		return
	}
	defer redis.Close()
	go passRequests(client, redis)
	held := make(chan reply, 1024)
	go readReplies(redis, held)
	var delay alarm
	defer delay.close()
	for next := range held {
		delay.sleepUntil(next.due)
		if _, err := client.Write(next.data); err != nil {
			redis.Close()
		}
	}
}

func main() {
	flag.Parse()
	if *listenPort < 1 || *redisPort < 1 || *roundTrip < 0 || flag.NArg() != 0 {
		log.Fatal("usage: relay -listen PORT -redis PORT [-round-trip DURATION]")
	}
	runtime.GOMAXPROCS(1) // A second thread would spin on a core that the measured programs need.
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	go func() {
		for range asked {
			fmt.Println("requests", requests.Load())
		}
	}()
	listener := must(net.ListenTCP("tcp", loopback(*listenPort)))
	fmt.Println("listening")
	for {
		go serve(must(listener.AcceptTCP()))
	}
}
