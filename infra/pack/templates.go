package pack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/lakedrop/lakedrop/infra"
	"github.com/lakedrop/lakedrop/infra/internal/bundle"
	"github.com/lakedrop/lakedrop/infra/internal/plan"
)

// deployment is a cloud's template and Terraform module, made from one plan.
type deployment struct {
	files []bundle.File
	// template names the one among them to deploy.
	template string
	notes    []string
}

// copyIn adds the embedded files that match the patterns, under their own names.
func (d *deployment) copyIn(patterns ...string) error {
	for _, pattern := range patterns {
		names, err := fs.Glob(infra.Templates, pattern)
		if err != nil {
			return err
		}
		for _, name := range names {
			data, err := infra.Templates.ReadFile(name)
			if err != nil {
				return err
			}
			d.add(name, data)
		}
	}
	return nil
}

func (d *deployment) add(name string, data []byte) {
	d.files = append(d.files, bundle.File{Name: name, Data: data})
}

func (d *deployment) noteOutside(folders []string) {
	if len(folders) > 0 {
		d.notes = append(d.notes, "the deployment does not reach "+few(folders)+": give the functions access there yourself; only the timer lists such a source")
	}
}

func (o Options) forAWS(loaded plan.Loaded) (d deployment, err error) {
	stack, err := loaded.AWS(o.Arch, o.Partition)
	if err != nil {
		return d, err
	}
	d.template = "aws/template.yaml"
	view := stackView{Stack: stack, Parameters: parametersFor(stack.Variables)}
	text, err := view.render(d.template + ".tmpl")
	if err != nil {
		return d, err
	}
	d.add(d.template, text)
	if text, err = json.MarshalIndent(stack, "", "  "); err != nil {
		return d, err
	}
	d.add("aws/terraform/plan.json", append(text, '\n'))

	d.noteOutside(stack.Outside)
	for _, alias := range loaded.KeyAliases() {
		d.notes = append(d.notes, "a role cannot be granted "+alias+" by that name: give the key's ARN in KmsKeyArns, or Terraform's kms_key_arns")
	}
	if len(stack.Widened) > 0 {
		d.notes = append(d.notes, "IAM has no room to name every folder, so some rights are on wider patterns: "+few(stack.Widened))
	}
	for _, p := range view.Parameters {
		d.notes = append(d.notes, "the zip holds no value of "+p.Variable+": give it in the parameter "+p.Name+", or in Terraform's variables")
	}
	return d, d.copyIn("aws/terraform/*.tf")
}

func (o Options) forAzure(loaded plan.Loaded) (d deployment, err error) {
	app, err := loaded.Azure(o.Account, o.Trigger)
	if err != nil {
		return d, err
	}
	d.template = "azure/main.bicep"
	text, err := app.ParameterFile()
	if err != nil {
		return d, err
	}
	d.add("azure.parameters.json", append(text, '\n'))
	if text, err = json.MarshalIndent(app, "", "  "); err != nil {
		return d, err
	}
	d.add("azure/terraform/plan.json", append(text, '\n'))
	// Each of the two stands alone, so that either can be kept with a team's own code.
	if text, err = infra.Templates.ReadFile("azure/common.json"); err != nil {
		return d, err
	}
	d.add("azure/common.json", text)
	d.add("azure/terraform/common.json", text)

	d.noteOutside(app.Outside)
	if len(loaded.Variables) > 0 {
		d.notes = append(d.notes, "the zip holds no value of "+strings.Join(loaded.Variables, ", ")+": give each in the parameter variables")
	}
	return d, d.copyIn("azure/*.bicep", "azure/terraform/*.tf", "azure/terraform/*.hcl")
}

// stackView is what the CloudFormation template is written from.
type stackView struct {
	plan.Stack
	Parameters []parameter
}

// parameter takes the value of a variable.
type parameter struct{ Name, Variable string }

// parametersFor spells SFTP_PASSWORD as EnvSftpPassword, since a parameter's name has no underscore.
func parametersFor(variables []string) (parameters []parameter) {
	for _, variable := range variables {
		stem := "Env"
		for word := range strings.SplitSeq(strings.ToLower(variable), "_") {
			stem += title(word)
		}
		name := stem
		for n := 2; slices.ContainsFunc(parameters, func(p parameter) bool { return p.Name == name }); n++ {
			name = fmt.Sprint(stem, n)
		}
		parameters = append(parameters, parameter{name, variable})
	}
	return parameters
}

func title(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + word[first:]
}

// Queued are the functions that have a queue.
func (stackView) Queued() []string { return []string{"upload", "deltalog", "archive"} }

// Functions are all four.
func (v stackView) Functions() []string { return append(v.Queued(), "list") }

// PoliciesOf names the resources that a function has to wait for.
func (v stackView) PoliciesOf(function string) (names []string) {
	for _, policy := range v.Policies {
		if string(policy.Function) == function {
			names = append(names, title(policy.Name)+"Policy")
		}
	}
	return names
}

func (v stackView) render(name string) ([]byte, error) {
	t, err := template.New(path.Base(name)).Funcs(template.FuncMap{
		"title": func(word any) string { return title(fmt.Sprint(word)) },
		// JSON is YAML too, and quotes whatever a name holds.
		"json": func(value any) (string, error) {
			text, err := json.Marshal(value)
			return string(text), err
		},
	}).ParseFS(infra.Templates, name)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = t.Execute(&text, v)
	return text.Bytes(), err
}
