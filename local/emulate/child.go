package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"
)

const (
	startTime = time.Minute
	stopTime  = 3 * time.Second
)

// freeAddresses holds each port until it has them all, so that they differ.
func freeAddresses(n int) ([]string, error) {
	addresses := make([]string, n)
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}

// launch runs a program until the stack stops, and returns once it listens at the address.
// Of its output, the lines that show accepts go to the log.
func (s *stack) launch(dir string, env, command []string, address string, show func(line string) bool) error {
	cmd := exec.CommandContext(s.ctx, command[0], command[1:]...)
	output, input := io.Pipe()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), env...), input, input
	// The Lambda emulator stops its own child only if it is asked, not killed.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, stopTime
	if err := cmd.Start(); err != nil {
		return err
	}
	running, exited := context.WithTimeout(s.ctx, startTime)
	s.group.Go(func() {
		s.complain(command[0], cmd.Wait())
		exited()
		_ = input.Close() // Never fails.
	})
	s.group.Go(func() {
		lines := bufio.NewReader(output)
		for line, err := lines.ReadString('\n'); err == nil; line, err = lines.ReadString('\n') {
			if show(line) {
				s.log.Print(line)
			}
		}
	})
	for running.Err() == nil && s.pause(pollEvery/5) {
		if connection, err := net.Dial("tcp", address); err == nil {
			return connection.Close()
		}
	}
	return fmt.Errorf("%s did not start", command[0])
}

// serve runs a stand-in until the stack stops, and returns its URL.
func (s *stack) serve(handler http.Handler) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	s.group.Go(func() { s.complain("server", server.Serve(listener)) })
	context.AfterFunc(s.ctx, func() { _ = server.Close() })
	return "http://" + listener.Addr().String(), nil
}

// post returns the body of a successful JSON answer.
func post(ctx context.Context, url string, body []byte) (answer []byte, contentType string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		err = errors.Join(err, fmt.Errorf("%s: %s", response.Status, answer))
	}
	return answer, response.Header.Get("Content-Type"), err
}
