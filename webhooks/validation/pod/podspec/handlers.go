package podspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

func (p Problems) probe(path string, probe *corev1.Probe, readiness bool) {
	if probe == nil {
		return
	}
	p.exactlyOne(path, "exec, httpGet, tcpSocket, grpc", probe.Exec != nil, probe.HTTPGet != nil, probe.TCPSocket != nil, probe.GRPC != nil)
	p.actions(path, probe.Exec, probe.HTTPGet, probe.TCPSocket)
	if probe.GRPC != nil {
		p.portNumber(path+".grpc.port", probe.GRPC.Port)
	}
	for _, field := range []struct {
		name  string
		value int32
	}{
		{".initialDelaySeconds", probe.InitialDelaySeconds}, {".timeoutSeconds", probe.TimeoutSeconds}, {".periodSeconds", probe.PeriodSeconds},
		{".successThreshold", probe.SuccessThreshold}, {".failureThreshold", probe.FailureThreshold},
	} {
		if field.value < 0 {
			p.Add(path+field.name, field.value, "must not be negative")
		}
	}
	if !readiness && probe.SuccessThreshold > 1 {
		p.Add(path+".successThreshold", probe.SuccessThreshold, "must be 1 on a liveness or startup probe")
	}
	if period := probe.TerminationGracePeriodSeconds; period != nil && (readiness || *period < 1) {
		p.Add(path+".terminationGracePeriodSeconds", *period, "must be 1 or more, and is only for liveness and startup probes; correct or remove it")
	}
}

func (p Problems) hook(path string, hook *corev1.LifecycleHandler, gracePeriod int64) {
	if hook == nil {
		return
	}
	p.exactlyOne(path, "exec, httpGet, tcpSocket, sleep", hook.Exec != nil, hook.HTTPGet != nil, hook.TCPSocket != nil, hook.Sleep != nil)
	p.actions(path, hook.Exec, hook.HTTPGet, hook.TCPSocket)
	if hook.Sleep != nil && (hook.Sleep.Seconds < 0 || hook.Sleep.Seconds > gracePeriod) {
		p.Add(path+".sleep.seconds", hook.Sleep.Seconds, "must be from 0 to the grace period of %d; correct it, or raise terminationGracePeriodSeconds", gracePeriod)
	}
}

func (p Problems) actions(path string, exec *corev1.ExecAction, get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
	if exec != nil && len(exec.Command) == 0 {
		p.Add(path+".exec.command", nil, "required; give the program and its arguments")
	}
	if socket != nil {
		p.port(path+".tcpSocket.port", socket.Port)
	}
	if get == nil {
		return
	}
	p.port(path+".httpGet.port", get.Port)
	oneOf(p, path+".httpGet.scheme", get.Scheme, "", corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
	for i, header := range get.HTTPHeaders {
		if len(validation.IsHTTPHeaderName(header.Name)) > 0 {
			p.Add(fault.Item(path+".httpGet.httpHeaders", i)+".name", header.Name, "must be letters, digits or '-', such as X-Probe")
		}
	}
}

func (p Problems) port(path string, port intstr.IntOrString) {
	if port.Type == intstr.Int {
		p.portNumber(path, port.IntVal)
	} else {
		p.portName(path, port.StrVal)
	}
}

func (p Problems) portNumber(path string, port int32) {
	if len(validation.IsValidPortNum(int(port))) > 0 {
		p.Add(path, port, "must be from 1 to 65535")
	}
}

func (p Problems) portName(path, name string) {
	if len(validation.IsValidPortName(name)) > 0 {
		p.Add(path, name, "must be a port's name: up to 15 lower-case letters, digits or single '-' between them, with at least one letter")
	}
}
