{{- $certMode := include "valkey-operator.certMode" . }}
{{- $certificates := dict }}
{{- with .Values.webhook.secretName }}{{ $_ := set $certificates "webhook" . }}{{ end }}
{{- with and .Values.metrics.enabled .Values.metrics.secretName }}{{ $_ := set $certificates "metrics" . }}{{ end }}
{{- $image := .Values.image -}}
apiVersion: apps/v1
kind: Deployment
{{ include "valkey-operator.metadata" (dict "root" . "name" "controller-manager") }}
spec:
  replicas: {{ .Values.replicas }}
  # The webhooks fail closed, so a new pod serves before an old one stops.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "valkey-operator.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "valkey-operator.selector" . | fromYaml) (include "valkey-operator.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "valkey-operator.name" (list . "controller-manager") }}
      terminationGracePeriodSeconds: 40
      {{- with .Values.podSecurityContext }}
      securityContext: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "valkey-operator.selector" . | nindent 14 }}
      {{- end }}
      containers:
        # Valkey pods copy their agent from the image of the container with this name.
        - name: manager
          image: {{ print $image.repository (ternary (print ":" ($image.tag | default .Chart.AppVersion)) (print "@" $image.digest) (empty $image.digest)) | quote }}
          imagePullPolicy: {{ $image.pullPolicy }}
          args:
            - --leader-elect
            {{- if .Values.metrics.enabled }}
            - --metrics-bind-address=:8443
            {{- end }}
            - --webhook-cert-mode={{ $certMode }}
            - --webhook-service-name={{ include "valkey-operator.name" (list . "webhook-service") }}
            - --webhook-configuration-name={{ include "valkey-operator.name" (list . "validating-webhook-configuration") }}
            - --zap-log-level={{ .Values.logLevel }}
            {{- range $server, $_ := $certificates }}
            - --{{ $server }}-cert-path=/certificates/{{ $server }}
            {{- end }}
            {{- if .Values.agentImageVolume }}
            - --agent-image-volume
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: 9443}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: 8443}
            {{- end }}
            - {name: probes, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            initialDelaySeconds: 15
            periodSeconds: 20
            timeoutSeconds: 5
          {{- range $field := list "resources" "securityContext" }}
          {{- with get $.Values $field }}
          {{- dict $field . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- with $certificates }}
          volumeMounts:
            {{- range $server, $_ := . }}
            - {name: {{ $server }}-certificate, mountPath: /certificates/{{ $server }}, readOnly: true}
            {{- end }}
      volumes:
        {{- range $server, $secret := . }}
        - name: {{ $server }}-certificate
          secret: {secretName: {{ quote $secret }}}
        {{- end }}
      {{- end }}
