// Treesem runs one node of a semaphore that several processes share. It keeps
// acquiring units, holding them and releasing them, until it is interrupted.
// Start these in three terminals, then kill and restart any of them:
//
//	go run ./examples/treesem --listen 127.0.0.1:7001 --root
//	go run ./examples/treesem --listen 127.0.0.1:7002 --neighbors 127.0.0.1:7001
//	go run ./examples/treesem --neighbors 127.0.0.1:7001,127.0.0.1:7002
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/braid/braid/sync/treesem"
)

var (
	listen    = flag.String("listen", "", "`host:port` on which to accept links")
	neighbors = flag.String("neighbors", "", "`addresses` to link to, separated by commas")
	root      = flag.Bool("root", false, "be the root: exactly one node must")
	units     = flag.Int64("units", 3, "size of the semaphore, the same at every node")
	ttl       = flag.Duration("ttl", 2*time.Second, "longest pause or stop to allow for, the same at every node")
	request   = flag.Int64("request", 2, "units to acquire each time")
	hold      = flag.Duration("hold", time.Second, "how long to keep them")
	rounds    = flag.Int("rounds", 0, "stop after this many leases (0: never)")
	cert      = flag.String("cert", "", "PEM `file` of this node's certificate, needed off loopback")
	key       = flag.String("key", "", "PEM `file` of its key")
	ca        = flag.String("ca", "", "PEM `file` of the authority that signed every node's certificate")
)

func main() {
	flag.Parse()
	if flag.NArg() > 0 || *request < 1 {
		flag.Usage()
		os.Exit(2)
	}
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	cfg := treesem.Config{
		Root: *root, Units: *units, TTL: *ttl,
		Neighbors: strings.Fields(strings.ReplaceAll(*neighbors, ",", " ")),
	}
	if *cert != "" || *key != "" || *ca != "" {
		if cfg.TLS, err = loadTLS(); err != nil {
			return err
		}
	}
	if *listen != "" {
		if cfg.Listener, err = net.Listen("tcp", *listen); err != nil {
			return err
		}
		log.Print("listening on ", cfg.Listener.Addr())
	}
	node, err := treesem.Join(ctx, cfg)
	if err != nil {
		return err
	}
	defer node.Close()
	log.Printf("joined; grants begin %v after the root has started", *ttl*7/2)

	out := log.New(os.Stdout, "", log.Flags())
	for round := 1; *rounds == 0 || round <= *rounds; round++ {
		asked := time.Now()
		lease, err := node.Acquire(ctx, *request)
		if err != nil {
			return err
		}
		out.Printf("acquired %d of %d after %v", *request, *units, time.Since(asked).Round(time.Microsecond))
		select {
		case <-time.After(*hold):
		case <-lease.Context().Done(): // real work must stop here too
		case <-ctx.Done():
		}
		out.Print("releasing")
		if err := lease.Release(); err != nil {
			out.Print(err)
		}
	}
	return nil
}

func loadTLS() (*tls.Config, error) {
	if *cert == "" || *key == "" || *ca == "" {
		return nil, errors.New("--cert, --key and --ca go together")
	}
	own, err := tls.LoadX509KeyPair(*cert, *key)
	if err != nil {
		return nil, err
	}
	pem, err := os.ReadFile(*ca)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	if !trusted.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate", *ca)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{own},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}
