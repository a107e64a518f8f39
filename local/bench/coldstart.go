package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path"
	"path/filepath"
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
	var trials []trial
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
		t, err := b.functionStart(function.pkg, function.root, function.env)
		if err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	if lines, err = b.inTurns(trials...); err != nil {
		return nil, err
	}
	for _, imports := range []string{"duckdb, deltalake", "duckdb"} {
		costs := make([]cost, b.runs)
		for i := range costs {
			if costs[i], err = untilReady(exec.CommandContext(b.ctx, b.python, "-c", "import "+imports+"\n"+`print('"ready"', flush=True)`)); err != nil {
				return nil, err
			}
		}
		lines = append(lines, line{what: "python: import " + imports, cost: typical(costs)})
	}
	both, duckDB := lines[len(lines)-2].wall, lines[len(lines)-1].wall
	for i := range trials {
		lines[i].note = fmt.Sprintf("1/%.0f of both imports, 1/%.0f of DuckDB's", float64(both)/float64(lines[i].wall), float64(duckDB)/float64(lines[i].wall))
	}
	return lines, nil
}

// functionStart builds a function's program. That of an earlier build lies beside its command.
func (b *bench) functionStart(pkg, root string, env []string) (t trial, err error) {
	own, err := b.build(pkg)
	if err != nil {
		return t, err
	}
	earlier, err := filepath.Abs(filepath.Join(filepath.Dir(b.earlier), path.Base(pkg)))
	if err != nil {
		return t, err
	}
	err = b.inKeptSite(tableFlow(root, orders), func(s site) error {
		t = trial{pkg, func(build *bench) (cost, error) {
			program := own
			if build != b {
				program = earlier
			}
			cmd := exec.CommandContext(b.ctx, program)
			cmd.Dir, cmd.Env = s.dir, env
			return untilReady(cmd)
		}}
		return nil
	})
	return t, err
}

func untilReady(cmd *exec.Cmd) (cost, error) {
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
	return cost{wall: wall, cpu: state.UserTime() + state.SystemTime(), peak: peakMemory(state)}, nil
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
