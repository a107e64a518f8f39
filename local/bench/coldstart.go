package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"time"
)

// coldStart times each program from its start until it says that it is ready, with its file in the page cache.
func (b *bench) coldStart() (lines []line, err error) {
	// Stands for every server. It answers nothing, which keeps the Lambda binary waiting for an event.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer silent.Close()
	address := silent.Addr().String()
	for _, imports := range []string{"duckdb, deltalake", "duckdb"} {
		spent, err := b.untilReady(func() *exec.Cmd {
			return exec.CommandContext(b.ctx, b.python, "-c", "import "+imports+"\n"+`print('"ready"', flush=True)`)
		})
		if err != nil {
			return nil, err
		}
		lines = append(lines, line{what: "python: import " + imports, cost: spent})
	}
	for _, function := range []struct {
		pkg, root string
		env       []string
	}{
		{"functions/lambda", "s3://lake", []string{
			"LAKEDROP_FUNCTION=upload", "AWS_LAMBDA_FUNCTION_MEMORY_SIZE=2048", "AWS_LAMBDA_RUNTIME_API=" + address, "AWS_ENDPOINT_URL=http://" + address,
			"AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		}},
		{"functions/azure", "az://lake", []string{
			"FUNCTIONS_CUSTOMHANDLER_PORT=0",
			"AZURE_STORAGE_CONNECTION_STRING=AccountName=bench;AccountKey=YmVuY2g=;BlobEndpoint=http://" + address + "/bench",
		}},
	} {
		spent, err := b.startFunction(function.pkg, function.root, function.env)
		if err != nil {
			return nil, err
		}
		note := fmt.Sprintf("1/%.0f of both imports, 1/%.0f of DuckDB's", float64(lines[0].wall)/float64(spent.wall), float64(lines[1].wall)/float64(spent.wall))
		lines = append(lines, line{what: function.pkg, cost: spent, note: note})
	}
	return lines, nil
}

func (b *bench) startFunction(pkg, root string, env []string) (spent cost, err error) {
	program, err := b.build(pkg)
	if err != nil {
		return cost{}, err
	}
	err = b.inSite(tableFlow(root, orders), func(s site) (err error) {
		spent, err = b.untilReady(func() *exec.Cmd {
			cmd := exec.CommandContext(b.ctx, program)
			cmd.Dir, cmd.Env = s.dir, env
			return cmd
		})
		return err
	})
	return spent, err
}

func (b *bench) untilReady(command func() *exec.Cmd) (cost, error) {
	var costs []cost
	for range b.runs {
		cmd := command()
		stdout, err := cmd.StdoutPipe()
		cmd.Stderr = cmd.Stdout
		start := time.Now()
		if err := errors.Join(err, cmd.Start()); err != nil {
			return cost{}, err
		}
		notReady := awaitReady(stdout)
		wall := time.Since(start)
		_ = cmd.Process.Kill() // It may have ended by itself.
		_ = cmd.Wait()
		if notReady != nil {
			return cost{}, fmt.Errorf("%s: %w", cmd.Path, notReady)
		}
		state := cmd.ProcessState
		costs = append(costs, cost{wall: wall, cpu: state.UserTime() + state.SystemTime(), peak: peakMemory(state)})
	}
	return typical(costs), nil
}

func awaitReady(output io.Reader) error {
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), `"ready"`) {
			return nil
		}
		said = append(said, lines.Text())
	}
	return fmt.Errorf("ended before it was ready:\n%s", strings.Join(said, "\n"))
}
