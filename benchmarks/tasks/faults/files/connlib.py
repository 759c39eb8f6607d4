class Conn:
    def open(self):
        pass

    def send(self, wait):
        wait()

    def close(self):
        pass
