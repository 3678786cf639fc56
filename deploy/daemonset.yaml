apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gputime
  labels:
    app.kubernetes.io/name: gputime
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gputime
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gputime
    spec:
      # The runtime shows the GPUs. A request for nvidia.com/gpu would take one from the jobs.
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      # Without it the GPUs' figures stay, but other pods' processes are nameless or hidden.
      hostPID: true
      automountServiceAccountToken: false
      containers:
        - name: gputime
          image: gputime:0.1.0 # from the Dockerfile; put your registry before it
          args: [serve, --host, 0.0.0.0, --port, "8050"]
          env:
            - name: GPUTIME_TOKEN
              valueFrom:
                secretKeyRef:
                  name: gputime
                  key: token
          ports:
            - name: metrics
              containerPort: 8050
          # An HTTP probe would need the token.
          readinessProbe:
            tcpSocket:
              port: metrics
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
